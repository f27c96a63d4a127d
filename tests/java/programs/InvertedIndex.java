package course.week2;

import java.io.IOException;
import java.util.TreeSet;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.*;
import org.apache.hadoop.mapreduce.*;
import org.apache.hadoop.mapreduce.lib.input.*;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;

/** A public class Decoy { in a comment, with a void main( of its own. */
class Places extends Mapper<LongWritable, Text, Text, Text> {
  @Override
  protected void map(LongWritable offset, Text line, Context context)
      throws IOException, InterruptedException {
    Text file = new Text(((FileSplit) context.getInputSplit()).getPath().getName());
    for (String word : line.toString().split(" ")) {
      context.write(new Text(word), file);
    }
  }
}

class Names extends Reducer<Text, Text, Text, Text> {
  @Override
  protected void reduce(Text word, Iterable<Text> files, Context context)
      throws IOException, InterruptedException {
    TreeSet<String> names = new TreeSet<>();
    files.forEach(file -> names.add(file.toString()));
    context.write(word, new Text(String.join(",", names)));
  }
}

public final class InvertedIndex {
  public static void main(String[] args) throws Exception {
    Job job = Job.getInstance();
    job.setMapperClass(Places.class);
    job.setReducerClass(Names.class);
    job.setOutputKeyClass(Text.class);
    job.setOutputValueClass(Text.class);
    FileInputFormat.addInputPath(job, new Path(args[0]));
    FileOutputFormat.setOutputPath(job, new Path(args[1]));
    job.waitForCompletion(false);
  }
}
