use tensorwire_grpc::{
    Client, Envelope, Handler, Message, Metadata, Protocol, Request, Response, Result, Service,
    Status, Tensor,
};
use tokio::net::TcpListener;

use crate::{LEN, floats};

struct Fixed(Tensor);

impl Handler for Fixed {
    async fn predict(&self, request: Request<Message>) -> Result<Response<Message>> {
        assert_eq!(last(request.get_ref()), LEN as f32 - 1.0);
        Ok(Message::new("m").with("x", self.0.clone()).into())
    }

    async fn metadata(&self, _: Request<Envelope>) -> Result<Metadata> {
        Err(Status::not_found("only `predict` is timed"))
    }
}

fn tensor() -> Tensor {
    Tensor::new(floats(), &[LEN as u64]).unwrap()
}

fn last(message: &Message) -> f32 {
    message.get("x").unwrap().view().unwrap().get(LEN - 1).unwrap()
}

pub async fn serve(listener: TcpListener) {
    Service::new(Fixed(tensor())).serve(listener, std::future::pending()).await.unwrap();
}

pub async fn connect(address: &str, protocol: Protocol) -> impl AsyncFnMut() -> f32 {
    let (client, tensor) = (Client::connect(address, protocol).await.unwrap(), tensor());
    async move || {
        last(client.predict(Message::new("m").with("x", tensor.clone())).await.unwrap().get_ref())
    }
}
