//! Every file in `testdata/`, against what TensorFlow, onnx and ml_dtypes make of it.

use std::collections::HashSet;
use std::fs;

use tensorwire::{DType, ErrorKind, Format, Model, Storage, onnx, tf};
use tensorwire_testing::testdata::{self, case, cases, path};
use tensorwire_testing::{agree, map};

#[test]
fn every_format_has_a_case() {
    let formats: HashSet<_> = cases().map(|case| case.format).collect();
    assert_eq!(formats, Format::ALL.iter().copied().collect());
}

#[test]
fn mapped_files_match_the_references() {
    cases().for_each(|case| case.check(map(&case.options(), path(case.name))));
}

#[test]
fn read_files_match_the_references() {
    cases().for_each(|case| case.check(case.options().read(path(case.name))));
}

#[test]
fn resolved_files_match_the_references() {
    cases().for_each(|case| case.check(case.files().open(&case.options().format(case.format))));
}

#[test]
fn every_entry_verifies_and_all_ways_of_reading_it_agree() {
    let mut storages = HashSet::new();
    for case in cases() {
        let model = case.options().read(path(case.name)).unwrap();
        // First, so that the shards are streamed from disk.
        model.entries().try_for_each(|entry| entry.verify().map(drop)).unwrap();
        agree::model(&model);
        storages.extend(model.entries().map(|entry| entry.layout().unwrap().storage()));
    }
    assert_eq!(storages.len(), 11, "a form of storage has no case: {storages:?}");
}

#[test]
fn a_view_borrows_the_bytes_at_the_offset_that_the_layout_gives() {
    let model = map(&Default::default(), path("mlp.onnx")).unwrap();
    for entry in model.entries() {
        let (layout, view) = (entry.layout().unwrap(), entry.tensor().unwrap().view::<f32>());
        let root = model.read_root().unwrap();
        let stored = &root[layout.offset() as usize..][..layout.stored_bytes() as usize];
        assert!(std::ptr::eq(view.unwrap().as_bytes(), stored));
    }
}

#[test]
fn only_contiguous_values_of_the_right_type_can_be_viewed() {
    let model = Model::read(path("tf/dtypes.pb")).unwrap();
    let (content, fill) = (model.tensor("float32/content").unwrap(), model.tensor("float32/fill"));
    assert_eq!(content.storage(), Storage::Contiguous);
    assert_eq!(content.view::<i32>().unwrap_err().kind(), ErrorKind::Mismatch);
    assert_eq!(content.copy_to(&mut [0f32; 5]).unwrap_err().kind(), ErrorKind::Mismatch);
    assert_eq!(fill.unwrap().view::<f32>().unwrap_err().kind(), ErrorKind::NotContiguous);
}

#[test]
fn the_object_graph_gives_variables_their_names() {
    let model = Model::read(path("mlp")).unwrap();
    let name =
        |key| model.entry(&format!("{key}/.ATTRIBUTES/VARIABLE_VALUE")).unwrap().human_name();
    assert_eq!(name("hidden/kernel"), Some("hidden/kernel"));
    assert_eq!(name("output/bias/.OPTIMIZER_SLOT/optimizer/v"), Some("output/bias/Adam_1"));
}

#[test]
fn a_repeated_name_is_an_error_that_lists_the_scopes() {
    let model = Model::read(path("onnx/scopes.onnx")).unwrap();
    let scopes: HashSet<_> =
        model.entries().filter(|e| e.name() == "w").map(|e| e.scope()).collect();
    assert_eq!(scopes.len(), 6);
    let error = model.tensor("w").unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Ambiguous);
    assert!(error.to_string().contains("the top level"), "{error}");
    assert_eq!(model.tensor("absent").unwrap_err().kind(), ErrorKind::NotFound);
}

#[test]
fn a_sparse_tensor_offers_its_values_and_indices() {
    let model = case("onnx/sparse.onnx").files().open(&Default::default()).unwrap();
    let tensor = model.tensor("coordinates").unwrap();
    let sparse = tensor.sparse().unwrap();
    assert_eq!(*sparse.indices().values::<i64>().unwrap(), [0, 1, 2, 0, 2, 3]);
    let dense = tensor.values::<i64>().unwrap();
    assert_eq!(*sparse.values().values::<i64>().unwrap(), [dense[1], dense[8], dense[11]]);
}

#[test]
fn every_bit_pattern_of_every_small_float_converts_as_in_ml_dtypes() {
    use tensorwire_testing::{oracle, wire};

    let table = fs::read_to_string(testdata::path("small_floats.tsv")).unwrap();
    for (name, values) in table.lines().map(|line| line.split_once('\t').unwrap()) {
        let dtype: DType = name.parse().unwrap();
        let expected: Vec<f32> = values.split(' ').map(|value| value.parse().unwrap()).collect();
        let (dims, patterns) = ([expected.len() as i64], 0..expected.len() as i64);
        let number = |table: &[(DType, u32)]| table.iter().position(|&(known, _)| known == dtype);

        // Both forms hold one element in each byte or entry. Only ONNX has some of the types.
        let bytes;
        let tensor = if let Some(i) = number(&oracle::TF_DTYPES) {
            let content: Vec<u8> = patterns.map(|bits| bits as u8).collect();
            bytes = wire::tf::tensor(i as i64 + 1, &dims).bytes(wire::tf::TENSOR_CONTENT, content);
            tf::decode_tensor(&bytes)
        } else {
            let head =
                wire::onnx::tensor("", number(&oracle::ONNX_DTYPES).unwrap() as i64 + 1, &dims);
            bytes = patterns.fold(head, |tensor, bits| tensor.int(wire::onnx::INT32_DATA, bits));
            onnx::decode_tensor(&bytes)
        };
        let mut converted = vec![0f32; expected.len()];
        tensor.unwrap().convert_to(&mut converted).unwrap();
        // The text tells -0 from 0, and no NaN from another.
        assert_eq!(format!("{converted:?}"), format!("{expected:?}"), "{name}");
    }
}
