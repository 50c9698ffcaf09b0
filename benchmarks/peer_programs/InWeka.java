import java.io.FileReader;
import java.lang.management.ManagementFactory;
import weka.classifiers.Classifier;
import weka.classifiers.bayes.AODE;
import weka.classifiers.bayes.BayesNet;
import weka.classifiers.bayes.HNB;
import weka.classifiers.bayes.net.estimate.SimpleEstimator;
import weka.classifiers.bayes.net.search.local.TAN;
import weka.core.Instances;

/** Usage: METHOD TRAIN.arff TEST.arff. Prints seconds to fit and predict, and accuracy. */
public class InWeka {
    public static void main(String[] arguments) throws Exception {
        Instances train = read(arguments[1]), test = read(arguments[2]);
        double toFit = Double.MAX_VALUE, toPredict = Double.MAX_VALUE, right = 0;
        for (int run = 0; run < 30; run++) {
            Classifier classifier = classifier(arguments[0]);
            double start = cpuSeconds();
            classifier.buildClassifier(train);
            double fitted = cpuSeconds();
            right = 0;
            for (int row = 0; row < test.numInstances(); row++) {
                double predicted = classifier.classifyInstance(test.instance(row));
                right += predicted == test.instance(row).classValue() ? 1 : 0;
            }
            toPredict = Math.min(toPredict, cpuSeconds() - fitted);
            toFit = Math.min(toFit, fitted - start);
        }
        System.out.println("[" + toFit + "," + toPredict + "," + right / test.numInstances() + "]");
    }

    static Classifier classifier(String method) {
        return switch (method) {
            case "TAN" -> tan();
            case "AODE" -> new AODE();
            case "HNB" -> new HNB();
            default -> throw new IllegalArgumentException("Weka has no " + method + ".");
        };
    }

    static Classifier tan() {
        SimpleEstimator addOne = new SimpleEstimator();
        addOne.setAlpha(1);
        BayesNet network = new BayesNet();
        network.setSearchAlgorithm(new TAN());
        network.setEstimator(addOne);
        return network;
    }

    static Instances read(String path) throws Exception {
        Instances rows = new Instances(new FileReader(path));
        rows.setClassIndex(rows.numAttributes() - 1);
        return rows;
    }

    static double cpuSeconds() {
        return ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() / 1e9;
    }
}
