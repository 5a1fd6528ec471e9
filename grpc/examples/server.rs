//! A small inference server. It runs a trained network whose weights stay in the mapped file, and
//! answers clients of TF Serving, KServe and Triton.
//!
//! `cargo run -p tensorwire-grpc --example server -- 127.0.0.1:8001`

use std::error::Error;

use tensorwire::{DType, Model, SharedTensor, View};
use tensorwire_grpc::{
    Envelope, Handler, Message, Metadata, Request, Response, Service, Status, Tensor, TensorSpec,
};
use tokio::net::TcpListener;

const CHECKPOINT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../testdata/mlp");

#[derive(Clone)]
struct Dense {
    /// A row for each input, and a column for each output.
    kernel: SharedTensor,
    bias: SharedTensor,
}

impl Dense {
    fn load(model: &Model, layer: &str) -> tensorwire::Result<Self> {
        let variable = |name| model.find(&format!("{layer}/{name}"))?.shared();
        Ok(Self { kernel: variable("kernel")?, bias: variable("bias")? })
    }

    fn apply(&self, input: &[f32]) -> tensorwire::Result<Vec<f32>> {
        let kernel: View<'_, f32> = self.kernel.tensor().view()?;
        let (mut sums, mut weights) = (self.bias.tensor().to_vec::<f32>()?, kernel.iter());
        for x in input {
            sums.iter_mut().zip(&mut weights).for_each(|(sum, weight)| *sum += x * weight);
        }
        Ok(sums)
    }
}

/// Tells how likely 16 samples are a sine, a square or a sawtooth wave.
#[derive(Clone)]
struct Waves {
    hidden: Dense,
    output: Dense,
}

impl Waves {
    #[expect(unsafe_code)]
    fn load() -> tensorwire::Result<Self> {
        // SAFETY: nothing writes to the checkpoint while this runs.
        let model = unsafe { Model::map(CHECKPOINT)? };
        Ok(Self { hidden: Dense::load(&model, "hidden")?, output: Dense::load(&model, "output")? })
    }

    fn run(&self, samples: &Tensor) -> Result<Vec<f32>, Box<dyn Error + Send + Sync>> {
        let mut probabilities = Vec::new();
        // This borrows the request if its values are aligned, and copies them if not.
        for row in samples.numbers()?.values::<f32>()?.chunks_exact(16) {
            let hidden = Vec::from_iter(self.hidden.apply(row)?.iter().map(|x| x.max(0.0)));
            let scores = self.output.apply(&hidden)?;
            let highest = scores.iter().copied().fold(f32::MIN, f32::max);
            let powers = scores.iter().map(|score| (score - highest).exp());
            let sum: f32 = powers.clone().sum();
            probabilities.extend(powers.map(|power| power / sum));
        }
        Ok(probabilities)
    }
}

fn check_name(envelope: &Envelope) -> Result<(), Status> {
    match &*envelope.model {
        "waves" => Ok(()),
        _ => Err(Status::not_found("the only model here is \"waves\"")),
    }
}

impl Handler for Waves {
    async fn predict(&self, request: Request<Message>) -> Result<Response<Message>, Status> {
        check_name(&request.get_ref().envelope)?;
        let (network, samples) = (self.clone(), request.get_ref().get("samples")?.clone());
        let (DType::F32, &[rows, 16]) = (samples.dtype(), samples.shape()) else {
            return Err(Status::invalid_argument("samples must be float32 of shape [rows, 16]"));
        };
        let work = tokio::task::spawn_blocking(move || network.run(&samples));
        let Ok(Ok(probabilities)) = work.await else {
            return Err(Status::internal("the network failed"));
        };
        Ok(Message::new("waves")
            .with("probabilities", Tensor::new(probabilities, &[rows, 3])?)
            .into())
    }

    async fn metadata(&self, query: Request<Envelope>) -> Result<Metadata, Status> {
        check_name(query.get_ref())?;
        let input = TensorSpec::new("samples", DType::F32, &[-1, 16]);
        let output = TensorSpec::new("probabilities", DType::F32, &[-1, 3]);
        Ok(Metadata::new("waves", vec![input], vec![output]))
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let address = std::env::args().nth(1).ok_or("give an address, such as 127.0.0.1:8001")?;
    let (service, listener) = (Service::new(Waves::load()?), TcpListener::bind(address).await?);
    println!("{}", listener.local_addr()?);
    Ok(service.serve(listener, async { _ = tokio::signal::ctrl_c().await }).await?)
}

#[tokio::test]
async fn answers_as_tensorflow_does() -> Result<(), Box<dyn Error>> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let address = format!("http://{}", listener.local_addr()?);
    tokio::spawn(Service::new(Waves::load()?).serve(listener, std::future::pending()));

    let stored = |name| Model::open(format!("{CHECKPOINT}-{name}.pb"))?.entry("")?.shared();
    let (samples, expected) = (Tensor::from_shared(&stored("input")?)?, stored("output")?);
    for &protocol in tensorwire_grpc::Protocol::ALL {
        let client = tensorwire_grpc::Client::connect(&address, protocol).await?;
        let reply = client.predict(Message::new("waves").with("samples", samples.clone())).await?;
        let got = reply.get_ref().get("probabilities")?;
        assert_eq!(got.shape(), expected.tensor().shape());
        let mut pairs = got.view::<f32>()?.iter().zip(expected.tensor().view::<f32>()?.iter());
        assert!(pairs.all(|(got, expected)| (got - expected).abs() < 1e-5));
    }
    Ok(())
}
