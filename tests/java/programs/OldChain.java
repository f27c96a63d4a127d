import org.apache.hadoop.fs.*;
import org.apache.hadoop.io.*;
import org.apache.hadoop.mapred.*;
import org.apache.hadoop.mapred.lib.*;

/** Two jobs in the old API, joined by a SequenceFile: count the words, then sort by count. */
public class OldChain {
  public static void main(String[] args) throws Exception {
    Path between = new Path("between");
    JobConf count = new JobConf(OldChain.class);
    count.setJobName("count");
    count.set("mapreduce.framework.name", "yarn");
    count.setMapperClass(TokenCountMapper.class);
    count.setReducerClass(LongSumReducer.class);
    count.setNumReduceTasks(2);
    count.setOutputKeyClass(Text.class);
    count.setOutputValueClass(LongWritable.class);
    count.setOutputFormat(SequenceFileOutputFormat.class);
    FileInputFormat.setInputPaths(count, args[0]);
    FileOutputFormat.setOutputPath(count, between);
    JobClient.runJob(count);

    JobConf sort = new JobConf(OldChain.class);
    sort.setJobName("sort");
    sort.setInputFormat(SequenceFileInputFormat.class);
    sort.setMapperClass(InverseMapper.class);
    sort.setOutputKeyComparatorClass(LongWritable.DecreasingComparator.class);
    FileInputFormat.setInputPaths(sort, between);
    FileOutputFormat.setOutputPath(sort, new Path(args[1]));
    JobClient.runJob(sort);
    System.out.println("removed: " + FileSystem.get(sort).delete(between, true));
  }
}
