import clojure.java.api.Clojure;
import clojure.lang.IFn;

/** Clojure: a script compiled once, with persistent collections, lazy sequences, protocols and multimethods. */
public final class ClojureData {
    private static final String SOURCE = """
        (ns depot (:require [clojure.string :as str] [clojure.set :as set]))

        (defprotocol Shipped (postage [this]))
        (defrecord Letter [grams] Shipped (postage [_] (if (< grams 100) 90 180)))
        (defrecord Parcel [grams] Shipped (postage [_] (+ 500 (quot grams 3))))

        (defmulti book (fn [_ event] (:kind event)))
        (defmethod book :receive [state {:keys [town item n]}] (update-in state [:stock town item] (fnil + 0) n))
        (defmethod book :send [state {:keys [town item n packet]}]
          (-> state (update-in [:stock town item] (fnil - 0) n) (update :postage + (postage packet))))
        (defmethod book :default [state event] (update state :notes conj (:item event)))

        (defn event [seed]
          {:kind (nth [:receive :send :send :note] (mod seed 4))
           :town (nth [:aarau :brugg :chur :davos :emmen] (mod seed 5))
           :item (str "item-" (mod seed 499))
           :n (mod seed 23)
           :packet ((if (zero? (mod seed 3)) ->Letter ->Parcel) (mod seed 701))})

        (defn report []
          (let [events (->> (iterate #(mod (* % 48271) 2147483647) 7) (take 50000) (mapv event))
                state (reduce book {:stock {} :postage 0 :notes []} events)
                scarce (for [[_ items] (:stock state)] (set (for [[item n] items :when (neg? n)] item)))
                results [(:postage state)
                         (sort (apply set/intersection scarce))
                         (->> (:notes state) frequencies (sort-by (juxt (comp - val) key)) (take 20))
                         (into (sorted-map) (update-vals (group-by :town events) #(transduce (map :n) + %)))
                         (->> events (map :n) (partition 3 1) (filter #(apply < %)) count)
                         (->> (:notes state) (mapcat #(str/split % #"-")) (map str/upper-case) distinct count)]]
            (reduce #(unchecked-add (unchecked-multiply (long %1) 31) (long (int %2))) 0 (pr-str results))))
        """;

    private static IFn report;

    public static long run() {
        if (report == null) {
            report = (IFn) Clojure.var("clojure.core", "load-string").invoke(SOURCE);
        }
        return (Long) report.invoke();
    }

    public static void main(String[] a) {
        Harness.measure(a, ClojureData::run);
    }
}
