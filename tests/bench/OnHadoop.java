import java.io.*;

import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.*;
import org.apache.hadoop.mapreduce.*;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.mapreduce.lib.map.TokenCounterMapper;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.mapreduce.lib.reduce.IntSumReducer;

/** OnHadoop JOB IN OUT REDUCERS: the ordinary Java jobs that on_hadoop.py measures ours against. */
public class OnHadoop {
    /** The key is the id, the price in cents counted down, and the product. It compares as bytes, which is quickest. */
    public static class Items extends Mapper<LongWritable, Text, BytesWritable, Text> {
        final BytesWritable key = new BytesWritable();
        final Text price = new Text();
        final DataOutputBuffer bytes = new DataOutputBuffer();

        @Override
        protected void map(LongWritable offset, Text line, Context context) throws IOException, InterruptedException {
            String[] cells = line.toString().split("\t");
            bytes.reset();
            bytes.writeInt(Integer.parseInt(cells[0]));
            bytes.writeInt(Integer.MAX_VALUE - (int) Math.round(100 * Double.parseDouble(cells[2])));
            bytes.writeBytes(cells[1]);
            key.set(bytes.getData(), 0, bytes.getLength());
            price.set(cells[2]);
            context.write(key, price);
        }
    }

    public static class ById extends Partitioner<BytesWritable, Text> implements RawComparator<BytesWritable> {
        @Override
        public int getPartition(BytesWritable key, Text price, int count) {
            return WritableComparator.readInt(key.getBytes(), 0) % count;
        }

        @Override
        public int compare(byte[] a, int aStart, int aSize, byte[] b, int bStart, int bSize) {
            return WritableComparator.compareBytes(a, aStart + 4, 4, b, bStart + 4, 4);
        }

        @Override
        public int compare(BytesWritable a, BytesWritable b) {
            return WritableComparator.compareBytes(a.getBytes(), 0, 4, b.getBytes(), 0, 4);
        }
    }

    public static class Dearest extends Reducer<BytesWritable, Text, Text, Text> {
        final Text left = new Text(), product = new Text();

        @Override
        protected void reduce(BytesWritable key, Iterable<Text> prices, Context context)
                throws IOException, InterruptedException {
            int count = 0;
            for (Text price : prices) {
                left.set(WritableComparator.readInt(key.getBytes(), 0) + "\t" + price);
                product.set(key.getBytes(), 8, key.getLength() - 8);
                context.write(left, product);
                if (++count == 3)
                    break;
            }
        }
    }

    public static void main(String[] arguments) throws Exception {
        var job = Job.getInstance(new Configuration());
        job.setOutputKeyClass(Text.class);
        if (arguments[0].equals("wordcount")) {
            job.setMapperClass(TokenCounterMapper.class);
            job.setCombinerClass(IntSumReducer.class);
            job.setReducerClass(IntSumReducer.class);
            job.setOutputValueClass(IntWritable.class);
        } else {
            job.setMapperClass(Items.class);
            job.setPartitionerClass(ById.class);
            job.setGroupingComparatorClass(ById.class);
            job.setReducerClass(Dearest.class);
            job.setMapOutputKeyClass(BytesWritable.class);
            job.setOutputValueClass(Text.class);
        }
        FileInputFormat.addInputPath(job, new Path(arguments[1]));
        FileOutputFormat.setOutputPath(job, new Path(arguments[2]));
        job.setNumReduceTasks(Integer.parseInt(arguments[3]));
        System.exit(job.waitForCompletion(false) ? 0 : 1);
    }
}
