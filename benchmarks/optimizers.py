"""Our optimiser beside Keras's own, on the default model: seconds an epoch, and F1 on `valid`.

python benchmarks/optimizers.py CORPUS_FOLDER
"""

import argparse
import time
from dataclasses import asdict
from pathlib import Path

from subsets import subset

from role_slu import Config
from role_slu.cli.loading import import_tensorflow
from role_slu.transcripts import read_splits


def stock(model, config: Config, steps: int):
    """The same three methods, rates and schedule, from Keras. Nothing learns at a lower rate."""
    from keras import optimizers

    from role_slu.training.callbacks import WARM_UP
    from role_slu.training.optimizer import ADAGRAD_EPSILON, BETA_1, ITERATIONS, MUON_STEP

    def rate(peak: float):
        warm = round(WARM_UP * steps)
        return optimizers.schedules.CosineDecay(
            peak / 10, steps - warm, warmup_target=peak, warmup_steps=warm
        )

    own = {
        "words": optimizers.Adam(rate(config.word_learning_rate)),
        "ngrams": optimizers.Adagrad(rate(config.ngram_learning_rate), 0.0, ADAGRAD_EPSILON**2),
    }
    muon = optimizers.Muon(
        rate(config.learning_rate),
        weight_decay=config.weight_decay,
        adam_weight_decay=0.0,
        momentum=BETA_1,
        ns_steps=ITERATIONS,
        rms_rate=MUON_STEP,
    )
    return optimizers.MultiOptimizer(lambda weight: own.get(weight.path.split("/")[0], muon))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--rows", type=int, default=3000)
    parser.add_argument("--epochs", type=int, default=10)
    args = parser.parse_args()
    import_tensorflow(small_operations=True)
    import keras

    from role_slu import Tagger
    from role_slu.training.callbacks import Anneal

    train, valid, _, layout = read_splits(args.corpus)
    train, config = subset(train, args.rows), Config(**asdict(layout))
    for name in ("ours", "MultiOptimizer", "AdamW"):
        tagger = Tagger(config).build(train)
        model, batches, marks = tagger.model, tagger.dataset(train, training=True), []
        callbacks = [
            keras.callbacks.LambdaCallback(lambda *_, to=marks: to.append(time.process_time()))
        ]
        if name == "MultiOptimizer":
            model.compile(stock(model, config, args.epochs * len(batches)), tagger.loss)
        else:
            callbacks.append(Anneal(config.learning_rate))
        if name == "AdamW":
            model.compile(keras.optimizers.AdamW(weight_decay=0.05), tagger.loss)
        model.fit(batches, epochs=args.epochs, callbacks=callbacks, verbose=0)
        seconds = (marks[-1] - marks[1]) / (len(marks) - 2)
        f1 = tagger.calibrate(valid).validation["understanding"]["f1"]
        print(f"{name}: {seconds:.2f} CPU seconds an epoch, F1 {100 * f1:.1f}", flush=True)


if __name__ == "__main__":
    main()
