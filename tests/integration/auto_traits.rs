//! What users may rely on though no signature says so. A private field can take it away.

use tensorwire::{
    Cursor, Entries, Entry, Error, Limits, Model, Options, Strings, Tensor, View, onnx, tf,
};
use tensorwire_testing::testdata::path;

const fn crosses_threads<T: Send + Sync + Unpin>() {}

const fn survives_a_panic<T: std::panic::UnwindSafe + std::panic::RefUnwindSafe>() {}

const _: () = {
    crosses_threads::<(Model, Options, Limits, Entries<'_>, Entry<'_>, Error)>();
    crosses_threads::<(tensorwire::Selection<'_>, tensorwire::Stream<'_>, tensorwire::SharedTensor)>(
    );
    survives_a_panic::<(Tensor<'_>, View<'_, f32>, Options)>();
    crosses_threads::<(Tensor<'_>, View<'_, f32>, Cursor<'_>, Strings<'_>)>();
    crosses_threads::<(tf::TensorProto<'_>, tf::SignatureDef<'_>, onnx::ValueInfoProto<'_>)>();
};

#[test]
fn a_model_moves_to_another_thread_and_its_error_comes_back() {
    let model = Model::read(path("mlp.onnx")).unwrap();
    let thread =
        std::thread::spawn(move || -> Result<u64, Box<dyn std::error::Error + Send + Sync>> {
            Ok(model.tensor("no such name")?.len())
        });
    let error = thread.join().unwrap().unwrap_err().downcast::<Error>().unwrap();
    assert_eq!(error.kind(), tensorwire::ErrorKind::NotFound);
}
