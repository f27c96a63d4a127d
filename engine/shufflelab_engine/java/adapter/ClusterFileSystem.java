// Hadoop's own package, because toUrl is not public.
package org.apache.hadoop.hdfs.web;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.net.URI;
import java.net.URISyntaxException;
import java.net.URL;
import java.net.URLEncoder;
import java.nio.file.Files;
import java.nio.file.Paths;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.DelegateToFileSystem;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hdfs.web.resources.HttpOpParam;
import org.apache.hadoop.hdfs.web.resources.Param;

/** Serves every hdfs:// URI from the cluster's WebHDFS, whatever host it names. */
public class ClusterFileSystem extends WebHdfsFileSystem {
  private URI named;
  private String credentials;

  @Override
  public synchronized void initialize(URI name, Configuration conf) throws IOException {
    super.initialize(URI.create("hdfs://" + conf.get("shufflelab.webhdfs.address")), conf);
    named = URI.create("hdfs://" + (name.getAuthority() == null ? "/" : name.getAuthority()));
    String user = System.getenv().getOrDefault("HADOOP_USER_NAME", conf.get("shufflelab.user"));
    // From a file, because programs print their settings.
    String token = Files.readString(Paths.get(conf.get("shufflelab.webhdfs.token.file")));
    credentials = "&delegation=" + token + "&user.name=" + URLEncoder.encode(user, UTF_8);
    setWorkingDirectory(new Path(new Path(named), "/user/" + user));
  }

  /** Signs each request, and escapes the letters outside ASCII, which Hadoop sends raw. */
  @Override
  URL toUrl(HttpOpParam.Op op, Path path, Param<?, ?>... parameters) throws IOException {
    StringBuilder url = new StringBuilder();
    for (byte unit : super.toUrl(op, path, parameters).toString().getBytes(UTF_8)) {
      url.append(unit < 0 ? String.format("%%%02X", unit) : String.valueOf((char) unit));
    }
    return new URL(url + credentials);
  }

  @Override
  public String getScheme() {
    return "hdfs";
  }

  @Override
  public URI getUri() {
    return named == null ? super.getUri() : named;
  }

  @Override
  protected void checkPath(Path path) {
    if (!"hdfs".equals(path.toUri().getScheme())) {
      super.checkPath(path);
    }
  }

  // WebHDFS's own versions of these three fail on a relative path.
  @Override
  public FileStatus getFileStatus(Path path) throws IOException {
    return super.getFileStatus(makeQualified(path));
  }

  @Override
  public FileStatus[] listStatus(Path path) throws IOException {
    return super.listStatus(makeQualified(path));
  }

  @Override
  public DirectoryEntries listStatusBatch(Path path, byte[] after) throws IOException {
    return super.listStatusBatch(makeQualified(path), after);
  }

  /** The same for programs that use FileContext. */
  public static class Context extends DelegateToFileSystem {
    public Context(URI name, Configuration conf) throws IOException, URISyntaxException {
      super(name, new ClusterFileSystem(), conf, "hdfs", true);
    }
  }
}
