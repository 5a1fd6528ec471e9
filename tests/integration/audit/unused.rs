//! Bytes that nothing refers to, and weights that no node uses.

use tensorwire::jobs::audit::{Kind, NoteKind, audit, unused_bytes};
use tensorwire::{Format, Model, Options};
use tensorwire_testing::checkpoint;
use tensorwire_testing::files::Files;
use tensorwire_testing::wire::{Wire, message, onnx, tf};

use super::{attr, graph, node, noted, open};

const HIDDEN: [u8; 5000] = [b'x'; 5000];

/// The unused bytes of the files on disk, which every way of opening must agree on.
#[track_caller]
fn unused(format: Format, files: &Files) -> u64 {
    let (folder, options) = (tempfile::tempdir().unwrap(), Options::new().format(format));
    files.write(folder.path()).unwrap();
    let root = folder.path().join(&files.0[0].0);
    let models = [options.open(&root), options.read(&root), files.clone().open(&options)];
    let totals = models.map(|model| {
        let model = model.unwrap();
        let total = unused_bytes(&model).unwrap();
        let report = audit(&model);
        assert!(report.is_ok(&[Kind::UnusedBytes]), "{report:?}");
        assert_eq!(report.is_ok(&[]), total < 1024);
        total
    });
    assert_eq!(totals, [totals[0]; 3]);
    totals[0]
}

/// `build` gets some fields to put in; all of them must turn out unused.
#[track_caller]
fn assert_unused(format: Format, extra: Wire, build: impl Fn(Wire) -> Wire) {
    assert_eq!(unused(format, &Files::single(build(message()).0)), 0);
    assert_eq!(unused(format, &Files::single(build(extra.clone()).0)), extra.len() as u64);
}

fn onnx_tensor(before: Wire) -> Wire {
    onnx::model(onnx::INITIALIZER, [before.raw(onnx::integers("w", &[9000], &[7; 9000]))])
}

#[test]
fn entries_with_different_numbers_as_keys_do_not_replace_each_other() {
    let frame = |id: u64| message().tag(1, 1).raw(id.to_le_bytes()).bytes(2, message().int(2, 7));
    let debug_info = message().each(4, (0..3).map(frame)).inside(&[5]);
    assert_eq!(
        unused_bytes(&open(Format::TfGraph, graph([node("n", "NoOp", &[])]).raw(debug_info)))
            .unwrap(),
        0
    );
}

#[test]
fn unknown_fields_count_at_any_depth() {
    let unknown = || message().bytes(900, HIDDEN);
    let group = message().tag(900, 3).raw(unknown()).tag(900, 4);
    assert_unused(Format::Onnx, unknown(), |extra| onnx_tensor(message()).raw(extra));
    assert_unused(Format::Onnx, group, onnx_tensor);
    assert_unused(Format::Onnx, message().bytes(2, HIDDEN), onnx_tensor);
    assert_unused(Format::Onnx, unknown(), |extra| {
        onnx::header().raw(extra.inside(&[7, 11, 2, 1, 2, 1]))
    });
    assert_unused(Format::TfSavedModel, unknown(), |extra| extra.inside(&[2, 7, 1, 7, 2]));

    let model = open(Format::Onnx, onnx::header().raw(unknown()).bytes(onnx::GRAPH, ""));
    let start = onnx::header().len() as u64;
    assert_eq!(audit(&model).findings[0].ranges.first(), Some(&(start..start + 5004)));
}

#[test]
fn what_a_later_field_replaces_counts() {
    assert_unused(Format::Onnx, message().bytes(onnx::RAW_DATA, HIDDEN), onnx_tensor);
    assert_unused(Format::Onnx, message().bytes(10, HIDDEN), |first| {
        onnx::header().bytes(onnx::GRAPH, first).bytes(onnx::GRAPH, message().bytes(10, "doc"))
    });
    let with = |attrs: Wire| graph([node("n", "NoOp", &[]).raw(attrs)]);
    let (string, int) = (|| message().bytes(2, HIDDEN), || message().int(3, 1));
    assert_unused(Format::TfGraph, attr("a", string()), |first| with(first.raw(attr("a", int()))));
    assert_unused(Format::TfGraph, string(), |first| with(attr("a", first.raw(int()))));
}

#[test]
fn values_that_a_reader_passes_over_count() {
    assert_unused(Format::Onnx, message().bytes(onnx::FLOAT_DATA, HIDDEN), onnx_tensor);
    let tensor = |dtype, values: Wire| tf::tensor(dtype, &[1]).raw(values);
    let content = || message().bytes(tf::TENSOR_CONTENT, [0; 4]);
    let floats = || message().bytes(tf::FLOAT_VAL, HIDDEN);
    assert_unused(Format::TfTensor, floats(), |extra| tensor(tf::DT_FLOAT, extra.raw(content())));
    assert_unused(Format::TfTensor, floats(), |extra| tensor(tf::DT_INT64, extra));
    for (dtype, field, value) in
        [(tf::DT_FLOAT, tf::FLOAT_VAL, &[0; 4][..]), (tf::DT_INT64, tf::INT64_VAL, &[0x80, 1])]
    {
        let surplus =
            |extra| tensor(dtype, message().bytes(field, message().raw(value).raw(extra)));
        assert_unused(Format::TfTensor, message().raw(HIDDEN), surplus);
    }
}

#[test]
fn small_unknown_fields_count_only_in_bulk() {
    let is_ok = |count| {
        let nodes = vec![node("n", "NoOp", &[]).bytes(900, [1; 100]); count];
        audit(&open(Format::TfGraph, graph(nodes))).is_ok(&[])
    };
    assert_eq!([is_ok(20), is_ok(2000)], [true, false]);
}

#[test]
fn our_own_alignment_does_not_count() {
    let tensors = (0..50).map(|i| onnx::integers(&"w".repeat(i), &[200], &[7; 200]));
    let (model, mut aligned) =
        (open(Format::Onnx, onnx::model(onnx::INITIALIZER, tensors)), Vec::new());
    model.write_aligned(&mut aligned).unwrap();
    assert_eq!(unused(Format::Onnx, &Files::single(aligned)), 0);
    assert_unused(Format::Onnx, message().bytes((1 << 29) - 1, HIDDEN), onnx_tensor);
}

#[test]
fn external_data_may_be_padded_with_zeros_only() {
    let with = |offsets: [u64; 2], data: Vec<u8>| {
        let tensors = offsets.map(|offset| {
            let keys = [("location", "data"), ("offset", &offset.to_string())];
            onnx::external(onnx::tensor("w", onnx::UINT8, &[100]), &keys)
        });
        let root = ("model.onnx".into(), onnx::model(onnx::INITIALIZER, tensors).0);
        unused(Format::Onnx, &Files(vec![root, ("data".into(), data)]))
    };
    assert_eq!(with([0, 50], vec![1; 150]), 0);
    assert_eq!(with([0, 65_536], vec![0; 65_636]), 0);
    assert_eq!(with([0, 4096], vec![0; 8192]), 0);
    assert_eq!(with([0, 65_536], vec![1; 65_636]), 65_436);
    assert_eq!(with([0, 5001], vec![0; 5101]), 4901);
    assert_eq!(with([2000, 2100], vec![1; 5000]), 4800);
}

#[test]
fn a_checkpoint_has_gaps_in_its_shards_and_its_index() {
    let index =
        checkpoint::index([checkpoint::row(0, "w", &checkpoint::entry(tf::DT_UINT8, &[4], 0, 4))]);
    assert_eq!(unused(Format::TfCheckpoint, &checkpoint::files(index.clone(), [1; 4])), 0);
    assert_eq!(unused(Format::TfCheckpoint, &checkpoint::files(index.clone(), HIDDEN)), 4996);
    let (blocks, footer) = index.split_at(index.len() - 48);
    let stuffed = [blocks, &HIDDEN, footer].concat();
    assert_eq!(unused(Format::TfCheckpoint, &checkpoint::files(stuffed, [1; 4])), 5000);
}

#[test]
fn a_missing_shard_is_not_accounted_for() {
    let mut files = tensorwire_testing::testdata::case("mlp").files();
    files.0.truncate(1);
    assert_eq!(audit(&files.open(&Options::new()).unwrap()).errors.len(), 1);
}

#[test]
fn weights_that_no_node_uses_are_a_note() {
    let weights = ["used", "output", "idle"].map(|name| onnx::integers(name, &[20], &[7; 20]));
    let rest =
        graph([message().bytes(1, "used").bytes(4, "Neg")]).bytes(12, message().bytes(1, "output"));
    let model = onnx::model(onnx::INITIALIZER, weights).bytes(onnx::GRAPH, rest);
    let report = audit(&Model::from_bytes(model.0).unwrap());
    assert!(report.is_ok(&[]));
    assert_eq!(noted(&report, NoteKind::UnusedWeights), ["idle"]);
}
