//! Tells an optimizer's state from a model's own variables.

use tensorwire::Entry;

use crate::item::VARIABLE_SUFFIX;

pub fn is_state(entry: Entry<'_>) -> bool {
    is_optimizer_name(entry.name())
}

/// Whether a variable of this name belongs to an optimizer, going by TensorFlow's conventions.
fn is_optimizer_name(name: &str) -> bool {
    const TF1_SLOTS: [&str; 10] = [
        "Adadelta",
        "Adagrad",
        "Adam",
        "AdamW",
        "Ftrl",
        "Momentum",
        "ProximalAdagrad",
        "RMSProp",
        "adam_m",
        "adam_v",
    ];
    fn unnumbered(part: &str) -> &str {
        part.trim_end_matches(|c: char| c.is_ascii_digit()).trim_end_matches('_')
    }

    if let Some(path) = name.strip_suffix(VARIABLE_SUFFIX) {
        let is_optimizer = |part| match unnumbered(part) {
            ".OPTIMIZER_SLOT" | "optimizer" | "optimizers" => true,
            other => other.ends_with("_optimizer"),
        };
        // A key is the shortest path to its variable, and in Keras 3 that to one of the model's
        // own weights can lead through the optimizer's list of them.
        let is_weight = path.contains("/_trainable_variables/") && !path.contains(".OPTIMIZER_");
        return !is_weight && path.split('/').any(is_optimizer);
    }
    let (owner, last) = name.rsplit_once('/').unwrap_or(("", name));
    let last = unnumbered(last);
    matches!(last, "beta1_power" | "beta2_power") || !owner.is_empty() && TF1_SLOTS.contains(&last)
}

#[test]
fn optimizer_state_is_told_from_weights() {
    let is_state = |path: &str| is_optimizer_name(&format!("{path}{VARIABLE_SUFFIX}"));
    assert!(is_state("net/kernel/.OPTIMIZER_SLOT/opt/m"));
    assert!(is_state("optimizer/_variables/2"));
    assert!(is_state("model/generator_optimizer/iter"));
    assert!(!is_state("optimizer/_trainable_variables/0"));
    assert!(!is_state("optimizer_head/kernel"));
    assert!(["w/Adam_1", "beta2_power", "bert/w/adam_v"].into_iter().all(is_optimizer_name));
    assert!(!["Adam", "Adam/w", "bn/momentum", "global_step"].into_iter().any(is_optimizer_name));
}
