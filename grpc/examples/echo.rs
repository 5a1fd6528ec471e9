//! A server that answers each call with its own inputs: the least that a [`Handler`] has to do, and
//! something to try a client against. It prints its address.
//!
//! `cargo run -p tensorwire-grpc --example echo -- 127.0.0.1:0`

use tensorwire::DType;
use tensorwire_grpc::{
    Envelope, Handler, Message, Metadata, Request, Response, Service, Status, TensorSpec,
};

struct Echo;

impl Handler for Echo {
    async fn predict(&self, request: Request<Message>) -> Result<Response<Message>, Status> {
        Ok(request.into_inner().into())
    }

    async fn metadata(&self, query: Request<Envelope>) -> Result<Metadata, Status> {
        let specs = vec![TensorSpec::new("x", DType::F32, &[-1, 4])];
        match &*query.get_ref().model {
            "echo" => Ok(Metadata::new("echo", specs.clone(), specs)),
            _ => Err(Status::not_found("the only model here is \"echo\"")),
        }
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let address = std::env::args().nth(1).ok_or("give an address, such as 127.0.0.1:8001")?;
    let listener = tokio::net::TcpListener::bind(address).await?;
    println!("{}", listener.local_addr()?);
    Ok(Service::new(Echo).serve(listener, std::future::pending()).await?)
}
