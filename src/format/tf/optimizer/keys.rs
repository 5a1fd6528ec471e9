//! What a key says by itself.

/// What stands between an object's path and the name of its attribute in a TF2 key.
const ATTRIBUTES: &str = "/.ATTRIBUTES/";

/// The default names of TF1's optimizers, which name their slots, and the slots of BERT's.
const STANDARD_SLOTS: &[&str] = &[
    "AdaMax",
    "Adadelta",
    "Adafactor",
    "Adagrad",
    "AdagradDA",
    "Adam",
    "AdamW",
    "Ftrl",
    "Momentum",
    "ProximalAdagrad",
    "RMSProp",
    "adam_m",
    "adam_v",
];

/// What layers call their weights, and the words of averages that are used in place of weights.
#[rustfmt::skip]
const WEIGHT_WORDS: &[&str] = &[
    "alpha", "average", "b", "beta", "bias", "biased", "biases", "ema", "embedding", "embeddings",
    "exponentialmovingaverage", "filter", "filters", "g", "gain", "gamma", "gate", "kernel", "loc",
    "lora", "mask", "max", "mean", "min", "moving", "mu", "norm", "offset", "proj", "projection",
    "rho", "scale", "shadow", "shift", "sigma", "std", "stddev", "table", "threshold", "u", "v",
    "var", "variable", "variance", "w", "weight", "weights",
];

/// Whether TensorFlow's conventions make this the key of optimizer state.
pub(super) fn is_state(key: &str) -> bool {
    if let Some((path, _)) = key.rsplit_once(ATTRIBUTES) {
        // A key is the shortest path to its variable, and in Keras 3 that to one of the model's
        // own weights can lead through the optimizer's list of them.
        let is_weight = path.contains("/_trainable_variables/");
        // A layer, too, may be called `query_optimizer`.
        let may_be_layer = is_weight_name(split_scope(path).1);
        let is_optimizer = |part| names_optimizer(part) && !(may_be_layer && part.contains("_opt"));
        return path.contains("/.OPTIMIZER_SLOT/")
            || !is_weight && path.split('/').any(is_optimizer);
    }
    let (scope, last) = split_scope(key);
    let is_standard = |name| STANDARD_SLOTS.contains(&unnumbered(name));
    // Early Keras numbers its slots: `training/Adam/Variable_3`.
    let (outer, inner) = split_scope(scope);
    let in_keras = unnumbered(outer) == "training"
        && (is_standard(inner) || ["SGD", "RMSprop", "Adamax", "Nadam"].contains(&inner));
    matches!(unnumbered(last), "beta1_power" | "beta2_power")
        || !scope.is_empty() && is_standard(last)
        || in_keras
}

pub(super) fn is_object_based(key: &str) -> bool {
    key.contains(ATTRIBUTES)
}

/// Whether people give this name to an attribute that holds an optimizer.
pub(super) fn names_optimizer(attribute: &str) -> bool {
    let name = unnumbered(attribute);
    matches!(name, "optimizer" | "optimizers") || name.ends_with("_optimizer")
}

/// Whether the last part of a key has one of the words that weights are called by.
pub(super) fn is_weight_name(name: &str) -> bool {
    let is_known = |word| WEIGHT_WORDS.iter().any(|known| known.eq_ignore_ascii_case(word));
    // A capital G is a GAN's generator, and a small one the gain of a weight norm.
    words(name).any(|word| word != "G" && is_known(word)) && !sounds_like_optimizer(name)
}

/// Whether a name has a word that only optimizers are called by, as `g_opt` and `MyAdam` do.
pub(super) fn sounds_like_optimizer(name: &str) -> bool {
    const ENDS: [&str; 8] =
        ["adagrad", "adam", "ftrl", "opt", "optim", "optimizer", "rmsprop", "sgd"];
    let name = name.to_ascii_lowercase();
    words(&name).any(|word| ENDS.iter().any(|end| word.ends_with(end)))
}

/// The first words of a name. No person writes more, and each is held against a list.
fn words(name: &str) -> impl Iterator<Item = &str> {
    name.split('_').take(8).map(unnumbered)
}

/// A key's scope, which may be empty, and its last part.
pub(super) fn split_scope(key: &str) -> (&str, &str) {
    key.rsplit_once('/').unwrap_or(("", key))
}

/// A name without the number that TensorFlow adds to make it unique.
pub(super) fn unnumbered(name: &str) -> &str {
    name.trim_end_matches(|c: char| c.is_ascii_digit()).trim_end_matches('_')
}
