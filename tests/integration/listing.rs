//! What is listed, in which scope, and what a named format may not hide.

use tensorwire::{DType, ErrorKind, Format, Model, Options, tf as tensorflow};
use tensorwire_testing::files::Files;
use tensorwire_testing::testdata::{case, cases};
use tensorwire_testing::wire::{Wire, message, onnx, tf};

fn attribute(name: &str, kind: i64) -> Wire {
    message().bytes(1, name).int(20, kind)
}

#[test]
fn lists_on_an_onnx_ml_node_are_tensors() {
    let attributes = [
        attribute("coefficients", 6)
            .tag(7, 5)
            .raw(1.5f32.to_le_bytes())
            .bytes(7, 2f32.to_le_bytes()),
        attribute("labels", 7).int(8, -1).int(8, 4),
        attribute("modes", 8).bytes(9, "LEAF"),
        attribute("none", 6),
        attribute("post_transform", 3).bytes(4, "NONE"),
    ];
    let node =
        |domain| message().bytes(2, "y").bytes(4, "Op").each(5, &attributes).bytes(7, domain);
    let model = Model::from_bytes(onnx::model(onnx::NODE, ["ai.onnx.ml", "", "other"].map(node)).0)
        .unwrap();
    let listed = model.entries().map(|entry| (entry.name(), entry.dtype(), entry.shape()[0]));
    assert!(listed.eq([
        ("y.coefficients", DType::F32, 2),
        ("y.labels", DType::I64, 2),
        ("y.modes", DType::String, 1),
        ("y.none", DType::F32, 0),
    ]));
    assert_eq!(*model.tensor("y.coefficients").unwrap().values::<f32>().unwrap(), [1.5, 2.0]);
    assert_eq!(*model.tensor("y.labels").unwrap().values::<i64>().unwrap(), [-1, 4]);
    assert!(model.tensor("y.modes").unwrap().strings().unwrap().eq([b"LEAF"]));
}

#[test]
fn every_function_and_its_subgraphs_have_a_scope_of_their_own() {
    let branch = attribute("then_branch", 5).bytes(6, onnx::integers("c", &[1], &[1]).inside(&[5]));
    let node = message().bytes(2, "y").bytes(4, "If").bytes(5, branch);
    let function = |[domain, name, overload]: [&str; 3]| {
        message().bytes(1, name).bytes(7, &node).bytes(10, domain).bytes(13, overload)
    };
    let functions = [["a", "F", ""], ["a", "F", "p"], ["a", "G", ""], ["b", "G", ""]].map(function);
    let model = Model::from_bytes(onnx::model(onnx::NODE, []).each(25, functions).0).unwrap();
    let paths = model.entries().map(|entry| Vec::from_iter(entry.scope_path()).join(&b'<'));
    let expected =
        ["F", "F:p", "a.G", "b.G"].map(|outer| format!("y.then_branch<{outer}").into_bytes());
    assert!(paths.eq(expected));
}

#[test]
fn no_file_reads_as_sound_in_another_format() {
    let mut misread = Vec::new();
    for case in cases() {
        for &format in Format::ALL.iter().filter(|&&format| format != case.format) {
            let Ok(model) = case.files().open(&Options::new().format(format)) else { continue };
            if model.entries().all(|entry| entry.verify().is_ok()) {
                misread.push((case.name, format));
            }
        }
    }
    assert_eq!(misread, []);
}

#[test]
fn a_contradicted_format_names_the_right_one() {
    let error =
        case("tf/saved_model").files().open(&Options::new().format(Format::TfGraph)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::UnknownFormat);
    assert!(
        error.to_string().ends_with("no tf-graph file: its bytes say that it is tf-saved-model")
    );

    let no_constants = message().bytes(1, "x").bytes(2, "Placeholder").inside(&[1]);
    for bytes in [no_constants, message()] {
        assert!(Options::new().format(Format::TfGraph).load(bytes.0).unwrap().is_empty());
    }
}

#[test]
fn a_saved_model_needs_no_schema_version() {
    let case = case("tf/saved_model");
    let mut files = case.files();
    assert_eq!(files.0[0].1.drain(..2).as_slice(), [0x08, 1]);
    case.check(files.clone().open(&Options::new()));
    let unnamed = Files::single(files.0.remove(0).1).open(&Options::new()).unwrap();
    assert_eq!(unnamed.format(), Format::TfSavedModel);
}

/// ml_dtypes reads the bytes 0x7f and 0x80 of this type as 1 and 2.
#[test]
fn tensorflows_dtype_34_is_float8_e8m0fnu() {
    for field in [tf::TENSOR_CONTENT, 18] {
        let (bytes, mut values) = (tf::tensor(34, &[2]).bytes(field, [0x7f, 0x80]), [0f32; 2]);
        let tensor = tensorflow::decode_tensor(&bytes).unwrap();
        tensor.convert_to(&mut values).unwrap();
        assert_eq!((tensor.dtype(), values), (DType::F8E8M0FNU, [1.0, 2.0]));
    }
}
