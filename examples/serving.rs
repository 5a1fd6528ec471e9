//! Both ends of an inference call, on bytes, in TF Serving's protocol and in KServe's. Any transport
//! can carry them; `grpc/examples` has servers on gRPC.
//!
//! `cargo run --example serving`

use tensorwire::serving::{Envelope, Protocol, TensorWriter};
use tensorwire::{Limits, Result};

/// Answers with the sum of each row.
fn serve(protocol: Protocol, request: &[u8]) -> Result<Vec<u8>> {
    let request = protocol.read_request(request, &Limits::new())?;
    let (name, rows) = &request.tensors[0];
    println!(
        "{protocol}: {} got {name}, {} {:?}",
        request.envelope.model,
        rows.dtype(),
        rows.shape()
    );

    let sums = Vec::from_iter(rows.values::<f32>()?.chunks(2).map(|row| row.iter().sum::<f32>()));
    let output = TensorWriter::new(&sums, &[sums.len() as u64])?;
    Ok(protocol.write_response(&Envelope::new("adder"), [("sums", output)])?.to_vec())
}

fn main() -> Result<()> {
    for &protocol in Protocol::ALL {
        let rows = TensorWriter::new(&[0.5f32, 1.0, 1.5, 2.0], &[2, 2])?;
        let request = protocol.write_request(&Envelope::new("adder"), [("rows", rows)])?;
        let response = serve(protocol, &request.to_vec())?;

        // The floats are borrowed from the response.
        let sums = protocol.read_response(&response, &Limits::new())?.tensors[0].1.view::<f32>()?;
        assert!(sums.iter().eq([1.5, 3.5]));
    }
    Ok(())
}

#[test]
fn round_trip() -> Result<()> {
    main()
}
