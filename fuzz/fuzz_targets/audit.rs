//! The audit, of a model in any format that has a graph, with the files beside it.

#![no_main]

use tensorwire::jobs::audit::{Kind, audit, unused_bytes};
use tensorwire::{Format, Options};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    for format in [Format::Onnx, Format::TfGraph, Format::TfSavedModel, Format::TfCheckpoint] {
        let files = tensorwire_fuzz::files(input, Some(format));
        let size: usize = files.0.iter().map(|(_, bytes)| bytes.len()).sum();
        let Ok(model) = files.open(&Options::new().format(format)) else { continue };
        let report = audit(&model);
        tensorwire_fuzz::json(&report);
        report.errors.iter().for_each(|cause| assert!(!cause.text.is_empty()));
        match model.graph() {
            Ok(graph) => {
                let nodes = graph.iter().flat_map(|graph| graph.nodes());
                let writes = nodes.filter(|node| node.op() == "WriteFile").count() as u64;
                let kinds = [Kind::FileWrite, Kind::UnknownOp];
                let found: u64 = kinds.iter().filter_map(|kind| report.counts.get(kind)).sum();
                assert!(format == Format::Onnx || found >= writes);
            }
            Err(_) => assert!(!report.is_ok(Kind::ALL)),
        }
        match unused_bytes(&model) {
            Ok(unused) => assert!(unused <= size as u64),
            Err(_) => assert!(!report.is_ok(Kind::ALL)),
        }
    }
});
