import java.util.*;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.*;

/** The file system's API, with no job. */
public class Tour {
  public static void main(String[] args) throws Exception {
    FileSystem fs = FileSystem.get(new Configuration());
    System.out.println(fs.getHomeDirectory() + " " + fs.exists(new Path("absent")));
    List<FSDataOutputStream> open = new ArrayList<>();
    for (int n = 0; n < 40; n++) {
      open.add(fs.create(new Path("many/" + n)));
      open.get(n).write(new byte[70_000]);
    }
    for (FSDataOutputStream stream : open.subList(20, 40)) stream.close();
    for (FSDataOutputStream stream : open.subList(0, 20)) stream.close();
    System.out.println(fs.getContentSummary(new Path("many")).getLength());
    System.out.println(fs.listFiles(new Path("many"), true).next().getBlockLocations().length);
    System.out.println(fs.listStatusIterator(new Path("many")).next().getPath());

    Path odd = new Path("caf\u00e9 a+b;c%20=d");
    try (FSDataOutputStream stream = fs.create(odd)) {
      stream.writeBytes("one ");
    }
    try (FSDataOutputStream stream = fs.append(odd)) {
      stream.writeBytes("two");
    }
    try (FSDataInputStream stream = fs.open(odd)) {
      stream.seek(4);
      System.out.println(new String(stream.readAllBytes()));
    }
    try {
      fs.create(odd, false).close();
    } catch (FileAlreadyExistsException refused) {
      System.out.println("exists");
    }
    FileContext.getFileContext().rename(new Path("many/0"), new Path("many/1"), Options.Rename.OVERWRITE);
    System.out.println(fs.globStatus(new Path("many/?")).length);
  }
}
