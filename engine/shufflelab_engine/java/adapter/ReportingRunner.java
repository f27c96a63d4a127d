package shufflelab;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapred.LocalJobRunner;
import org.apache.hadoop.mapreduce.JobID;
import org.apache.hadoop.mapreduce.JobStatus;
import org.apache.hadoop.mapreduce.protocol.ClientProtocol;
import org.apache.hadoop.mapreduce.protocol.ClientProtocolProvider;
import org.apache.hadoop.mapreduce.split.JobSplit.TaskSplitMetaInfo;
import org.apache.hadoop.mapreduce.split.SplitMetaInfoReader;
import org.apache.hadoop.security.Credentials;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Hadoop's local runner, which also logs each job's start and end for shufflelab to read. */
public class ReportingRunner extends LocalJobRunner {
  private static final Logger LOG = LoggerFactory.getLogger(ReportingRunner.class);
  private final Set<JobID> running = ConcurrentHashMap.newKeySet();

  public ReportingRunner(Configuration conf) throws IOException {
    super(conf);
  }

  @Override
  public JobStatus submitJob(JobID id, String directory, Credentials credentials)
      throws IOException {
    JobConf job = new JobConf(new Path(directory, "job.xml"));
    StringBuilder sizes = new StringBuilder();
    for (TaskSplitMetaInfo split :
        SplitMetaInfoReader.readSplitMetaInfo(
            id, FileSystem.getLocal(job), job, new Path(directory))) {
      sizes.append(split.getInputDataLength()).append(' ');
    }
    LOG.info(
        "started\0{}\0{}\0{}\0{}\0{}\0{}\0{}",
        id, job.getJobName(), sizes, job.getNumReduceTasks(),
        job.get("mapreduce.output.fileoutputformat.outputdir", ""),
        job.get("mapreduce.job.output.key.class", ""),
        job.get("mapreduce.job.output.value.class", ""));
    running.add(id);
    JobStatus status = super.submitJob(id, directory, credentials);
    new Thread(() -> watch(id)).start();
    return status;
  }

  /** The end is logged before the driver can learn of it, and exit. */
  @Override
  public synchronized JobStatus getJobStatus(JobID id) {
    JobStatus status = super.getJobStatus(id);
    if (status == null) {
      return null;
    }
    status = (JobStatus) status.clone();
    if (status.isJobComplete() && running.remove(id)) {
      LOG.info("ended\0{}\0{}", id, status.getState());
    }
    return status;
  }

  /** For a driver that submits a job and never asks about it. */
  private void watch(JobID id) {
    try {
      while (!getJobStatus(id).isJobComplete()) {
        Thread.sleep(100);
      }
    } catch (InterruptedException stopped) {
      Thread.currentThread().interrupt();
    }
  }

  /** Takes every job, also one whose driver asks for YARN. */
  public static class Provider extends ClientProtocolProvider {
    @Override
    public ClientProtocol create(Configuration conf) throws IOException {
      return new ReportingRunner(conf);
    }

    @Override
    public ClientProtocol create(InetSocketAddress address, Configuration conf) throws IOException {
      return create(conf);
    }

    @Override
    public void close(ClientProtocol runner) {}
  }
}
