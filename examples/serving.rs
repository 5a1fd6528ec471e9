//! Both ends of a TensorFlow Serving `Predict` call, on bytes. A gRPC library would carry them.
//!
//! `cargo run --example serving`

use tensorwire::tf::{self, PredictRequestWriter, TensorWriter};
use tensorwire::{Format, Options, Result};

/// Stands in for the server: reads the request, and answers with a response that TensorFlow
/// Serving's own message classes once wrote.
fn serve(request: Vec<u8>) -> Result<Vec<u8>> {
    // The bytes of a Predict message do not tell what they are, so name the format.
    let request = Options::new().format(Format::TfPredictRequest).load(request)?;
    for input in request.entries() {
        println!("server got {}: {} {:?}", input.name(), input.dtype(), input.shape());
    }
    let features = request.tensor("features")?.view::<f32>()?;
    assert_eq!(features.get(3), Some(2.0));
    assert_eq!(request.tensor("query")?.strings()?.last(), Some(&b"blue hat"[..]));
    Ok(include_bytes!("../testdata/tf/predict-response.pb").into())
}

fn main() -> Result<()> {
    let request = PredictRequestWriter::new("ranker")
        .version(3)
        .signature("serving_default")
        .input("query", TensorWriter::from_strings(["red shoes", "blue hat"], &[2])?)
        .input("features", TensorWriter::new(&[0.5f32, 1.0, 1.5, 2.0], &[2, 2])?);

    let response = serve(request.to_vec())?;

    // Floats are borrowed from the response. Integers are varints, which have to be decoded.
    let scores = tf::decode_output(&response, "scores")?.view::<f32>()?;
    let classes = tf::decode_output(&response, "classes")?.values::<i64>()?;
    println!("client got scores {scores:?} and classes {classes:?}");
    assert_eq!((scores.len(), &*classes), (6, &[2, 0][..]));
    Ok(())
}

#[test]
fn round_trip() -> Result<()> {
    main()
}
