//! Optimizer state is told from weights.

use tensorwire::{DType, ErrorKind, Model, Options};
use tensorwire_testing::checkpoint::{entry, files, index, row};
use tensorwire_testing::testdata::{case, path};

/// The generator sets every weight to this.
const WEIGHT: f64 = 7.0;

#[test]
fn checkpoints_that_tensorflow_wrote() {
    for name in ["keras3", "keras2", "keras2-legacy", "keras2-legacy-sgd", "tf1"] {
        let model = Model::read(path(&format!("training/{name}"))).unwrap();
        assert!(model.missing().unwrap().is_empty());
        for entry in model.entries() {
            // Only a slot can be stored in part.
            let is_weight = entry.dtype() == DType::String
                || entry.statistics().is_ok_and(|values| values.mean() == Some(WEIGHT));
            assert_eq!(entry.is_optimizer_state(), !is_weight, "{name}: {}", entry.name());
        }
    }
}

/// In a checkpoint of floats with these keys and shapes, those that start with `!` are state.
#[track_caller]
fn check(variables: &[(&str, &[i64])]) {
    let mut sorted: Vec<_> =
        variables.iter().map(|&(key, shape)| (key.trim_start_matches('!'), shape, key)).collect();
    sorted.sort();
    let rows = sorted.iter().map(|(key, shape, _)| row(0, key, &entry(1, shape, 0, 0)));
    let model = files(index(rows), []).open(&Options::new()).unwrap();
    assert_eq!(model.len(), sorted.len());
    for (entry, (.., key)) in model.entries().zip(sorted) {
        assert_eq!(entry.is_optimizer_state(), key.starts_with('!'), "{key}");
    }
}

#[test]
fn slots_that_are_told_by_their_names() {
    check(&[("wi", &[8, 4]), ("!wi_slot_vc", &[8]), ("!wi_slot_vr", &[4])]);
    check(&[("a/scale", &[8]), ("!a/scale_slot_v", &[8]), ("!a/scale_slot_m", &[8]), ("b", &[8])]);
    check(&[("!w/Adam_1", &[2]), ("!beta2_power", &[]), ("!bert/w/adam_v", &[2]), ("Adam", &[2])]);
    check(&[
        ("w", &[2]),
        ("!w/g_opt", &[2]),
        ("!w/MySGD", &[2]),
        ("w/hadamard", &[2]),
        ("x", &[2]),
    ]);
    check(&[("!training/Adam/Variable_3", &[2]), ("Adam/w", &[2]), ("bn/momentum", &[])]);
}

#[test]
fn slots_that_are_told_by_their_use() {
    check(&[("w", &[2]), ("!w/fast", &[2])]);
    check(&[("w", &[3, 2]), ("!w/own", &[3]), ("!w/own_1", &[2]), ("frozen", &[2])]);
    check(&[("w", &[2]), ("!w/lamb_m", &[2]), ("!w/lamb_v", &[2]), ("frozen", &[2])]);
    check(&[("k", &[2, 2]), ("!k/G", &[2, 2]), ("b", &[2]), ("!b/G", &[2]), ("frozen", &[2])]);
}

#[test]
fn weights_whose_keys_extend_others() {
    check(&[("dense", &[2]), ("dense/bias", &[2])]);
    check(&[("bn", &[2]), ("bn/moving_mean", &[2]), ("bn/moving_mean/biased", &[2])]);
    check(&[("k", &[3, 2]), ("k/g", &[2]), ("k/v", &[3, 2]), ("k_g", &[2]), ("k_v", &[3, 2])]);
    check(&[("k", &[2, 2]), ("k/sigma", &[2, 2]), ("b", &[2]), ("b/sigma", &[2])]);
    check(&[("Variable", &[2]), ("Variable_1", &[2]), ("Variable/Variable", &[2])]);
    check(&[("w", &[2]), ("w/conv", &[5]), ("w/conv_1", &[5]), ("w_slot_v", &[3])]);
    check(&[("memory", &[2]), ("memory_slot_embedding", &[2]), ("lost_slot_v", &[2])]);
}

#[test]
fn a_damaged_object_graph_is_reported_and_leaves_the_keys_to_go_by() {
    let mut files = case("mlp").files();
    let whole = Model::read(path("mlp")).unwrap();
    let graph = whole.entry("_CHECKPOINTABLE_OBJECT_GRAPH").unwrap().layout().unwrap();
    files.0[1].1[graph.offset() as usize + 20] ^= 1;
    let model = files.open(&Options::new()).unwrap();
    assert_eq!(model.missing().unwrap()[0].error().kind(), ErrorKind::Checksum);
    let state = |model: &Model| Vec::from_iter(model.entries().map(|e| e.is_optimizer_state()));
    assert_eq!(state(&model), state(&whole));
}

#[test]
fn a_key_with_no_scope_extends_no_other() {
    let (mut checkpoint, mut data, mut index) =
        (tensorwire::tf::CheckpointWriter::new(), vec![], vec![]);
    let mut shard = checkpoint.shard(&mut data);
    ["/", "\u{e9}", "w"].into_iter().for_each(|key| shard.add(key, &[1f32], &[]).unwrap());
    checkpoint.write_index(&mut index).unwrap();
    let model = tensorwire::Model::from_bytes(index).unwrap();
    assert!(model.entries().all(|entry| !entry.is_optimizer_state()));
}
