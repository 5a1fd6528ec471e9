//! Each variant of a message still parses, and is read like any other input.

#![no_main]

use tensorwire::jobs::dump::Dumper;
use tensorwire::jobs::{audit::audit, mutate};
use tensorwire::{ErrorKind, Format, Input};
use tensorwire_testing::{agree, weights};

fn parses(format: Format, bytes: Vec<u8>) -> bool {
    let name = match format {
        Format::Onnx => "onnx.ModelProto",
        Format::TfGraph => "tensorflow.GraphDef",
        Format::TfSavedModel => "tensorflow.SavedModel",
        Format::TfTensor => "tensorflow.TensorProto",
        _ => return true,
    };
    let dumper = Dumper::new().message_type(Some(name)).unwrap();
    dumper.write(Input::bytes(bytes), &tensorwire_fuzz::small(), &mut std::io::sink()).is_ok()
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some(model) = tensorwire_fuzz::any_model(input) else { return };
    let (folder, format) = (tempfile::tempdir().unwrap(), model.format());
    let (out, number) = (folder.path().join("out"), tensorwire_fuzz::choices(input).u64(..1 << 32));
    let Ok(variants) =
        mutate::write(&model, &out, number..number + 1, &()).inspect_err(agree::error)
    else {
        return assert!(!out.exists());
    };
    let (old, new) = (model.read_root().unwrap().into(), std::fs::read(&variants[0].path).unwrap());
    assert!(!parses(format, old) || parses(format, new), "{variants:?}");
    match tensorwire_fuzz::small().format(format).open(&variants[0].path) {
        Ok(variant) => {
            weights::check(&variant);
            tensorwire_fuzz::json(&audit(&variant));
            tensorwire_fuzz::model(Ok(variant));
        }
        Err(error) => assert_ne!(error.kind(), ErrorKind::Checksum, "{error}: {variants:?}"),
    }
});
