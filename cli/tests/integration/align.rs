use std::fs;

use tensorwire::Model;

use crate::files::Folder;
use crate::run::{assert_has, run, testdata};

#[test]
fn large_weights_start_on_64_bytes_and_nothing_else_changes() {
    let folder = Folder::new();
    let (once, twice) = (folder.path("once.onnx"), folder.path("twice.onnx"));
    assert_has(&run(0, &["align", "mlp.onnx", &once]).stderr, "aligned 1 tensor (2.00 KiB)");
    run(0, &["diff", "mlp.onnx", &once]);

    let model = Model::read(&once).unwrap();
    let largest = model.entries().max_by_key(|entry| entry.shape().iter().product::<u64>());
    assert_eq!(largest.unwrap().layout().unwrap().offset() % 64, 0);

    run(0, &["align", &once, &twice]);
    assert_eq!(fs::read(once).unwrap(), fs::read(twice).unwrap());
}

#[test]
fn the_input_is_not_replaced() {
    let (folder, bytes) = (Folder::new(), fs::read(testdata("mlp.onnx")).unwrap());
    let path = folder.write("model.onnx", &bytes);
    assert_has(&run(2, &["align", &path, &path]).stderr, "would replace");
    assert_eq!(fs::read(path).unwrap(), bytes);
}

#[test]
fn another_format_leaves_no_file() {
    let folder = Folder::new();
    assert_has(&run(2, &["align", "mlp", &folder.path("out")]).stderr, "not tf-checkpoint");
    assert!(folder.names().is_empty());
}

#[test]
fn external_data_must_be_the_same_beside_the_output() {
    const DATA: &str = "external.onnx_data";
    let (folder, data) = (Folder::new(), fs::read(testdata("onnx").join(DATA)).unwrap());
    let (out, data_beside) = (folder.path("out.onnx"), folder.path(DATA));
    let args = ["align", "onnx/external.onnx", &out];
    assert_has(&run(2, &args).stderr, "copy onnx/external.onnx_data first");
    folder.write(DATA, &vec![0; data.len()]);
    run(2, &args);
    assert_eq!(folder.names(), [DATA]);

    folder.write(DATA, &data);
    assert_has(&run(0, &args).stderr, "left 1 external data file unchanged");
    run(0, &["diff", "onnx/external.onnx", &out]);
    run(0, &["align", &out, &folder.path("beside.onnx")]);
    run(2, &["align", "onnx/external.onnx", &data_beside]);
    assert_eq!(fs::read(data_beside).unwrap(), data);
}

#[test]
fn a_model_in_an_archive_does_not_lose_its_external_data() {
    let (folder, mut archive) = (Folder::new(), tar::Builder::new(Vec::new()));
    for name in ["external.onnx", "external.onnx_data"] {
        archive.append_path_with_name(testdata("onnx").join(name), name).unwrap();
    }
    let (input, out) =
        (folder.write("in.tar", &archive.into_inner().unwrap()), folder.path("out.onnx"));
    assert_has(&run(2, &["align", &input, &out]).stderr, "--rewrite-data");
    folder.write("external.onnx_data", &fs::read(testdata("onnx/external.onnx_data")).unwrap());
    run(0, &["align", &input, &out]);
}
