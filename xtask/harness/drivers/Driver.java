import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.Arrays;

/** Answers the harness's requests on behalf of a Java peer. */
final class Driver {
    /** Runs a workload, checks its result, and returns the answer: normally the nanoseconds that it took. */
    interface Workload {
        Object run(long iterations) throws Exception;
    }

    /** Sets up the workload of this name. Called again only when the request changes. */
    interface Factory {
        Workload create(String name, String[] args) throws Exception;
    }

    static void serve(Factory factory) {
        var requests = new BufferedReader(new InputStreamReader(System.in));
        String current = null;
        Workload workload = null;
        try {
            for (String line; (line = requests.readLine()) != null; ) {
                String[] request = line.split(" ", 2);
                if (!request[1].equals(current)) {
                    current = request[1];
                    String[] words = current.split(" ");
                    workload = factory.create(words[0], Arrays.copyOfRange(words, 1, words.length));
                }
                System.out.println(workload.run(Long.parseLong(request[0])));
            }
        } catch (Throwable failure) {
            failure.printStackTrace();
            System.exit(1); // Other threads would keep the process, and so the harness, waiting.
        }
    }

    static void check(boolean right, String what) {
        if (!right) {
            throw new AssertionError("wrong result: " + what);
        }
    }
}
