//! Finding, narrowing and sharing, as a user writes them.

use tensorwire::{Entry, ErrorKind, Limit, Limits, Model, Options, Result, SharedTensor};
use tensorwire_testing::checkpoint::{self, entry, index, row};
use tensorwire_testing::files::Files;
use tensorwire_testing::map;
use tensorwire_testing::testdata::path;
use tensorwire_testing::wire::tf::DT_UINT8;
use tensorwire_testing::wire::{message, onnx};

use super::{checkpoint_of, serve};

#[track_caller]
fn refused<T>(result: Result<T>, kind: ErrorKind, words: &str) {
    let error = result.map(drop).unwrap_err();
    assert!(error.kind() == kind && error.to_string().contains(words), "{error:?}");
}

#[test]
fn find_takes_a_name_a_human_name_or_a_short_one() {
    let model = Model::open(path("mlp")).unwrap();
    let key = "hidden/kernel/.ATTRIBUTES/VARIABLE_VALUE";
    let human = model.entry(key).unwrap().human_name().unwrap();
    for name in [key, human, "hidden/kernel"] {
        let found = model.find(name).unwrap();
        assert_eq!(model.get(found.position()).map(|entry| entry.name()), Some(key));
    }
    assert!(model.get(model.len()).is_none());
    refused(model.find("hiden/kernel"), ErrorKind::NotFound, "did you mean \"hidden/kernel\"");
    refused(model.find("zzzzzzzzzzzzzzzzzz"), ErrorKind::NotFound, "no tensor has this name");
    let twice = onnx::model(onnx::INITIALIZER, vec![onnx::integers("w", &[1], &[1]); 2]);
    refused(Model::from_bytes(twice.0).unwrap().find("w"), ErrorKind::Ambiguous, "2 tensors");
}

#[test]
fn names_that_are_not_utf8_keep_their_bytes() {
    let names: [&[u8]; 4] = [b"\xb1", b"", b"\xb2", "\u{fffd}".as_bytes()];
    let tensors = names.map(|name| onnx::tensor(name, onnx::FLOAT, &[0]));
    let model = Model::from_bytes(onnx::model(onnx::INITIALIZER, tensors).0).unwrap();
    assert!(model.entries().map(|entry| entry.name_bytes()).eq(names));
    assert!(model.entries().map(|entry| entry.name()).eq(["\u{fffd}", "", "\u{fffd}", "\u{fffd}"]));
}

#[test]
fn a_narrowed_part_is_the_box_that_numpy_takes() {
    let (_, model) = serve(&checkpoint_of(&[[4, 6]]), &Options::new());
    let entry = model.find("w00").unwrap();
    let part = entry.narrow(1, 2..5).unwrap().narrow(0, 1..4).unwrap().narrow(1, 1..3).unwrap();
    let mut values = [0f32; 6];
    part.copy_to(&mut values).unwrap();
    // np.arange(24).reshape(4, 6)[:, 2:5][1:4][:, 1:3]
    assert_eq!((part.shape(), values), (&[3, 2][..], [9.0, 10.0, 15.0, 16.0, 21.0, 22.0]));

    entry.narrow(0, 4..4).unwrap().copy_to::<f32>(&mut []).unwrap();
    refused(entry.narrow(0, 0..5), ErrorKind::Mismatch, "0..5 is not inside axis 0");
    refused(entry.narrow(1, std::ops::Range { start: 3, end: 2 }), ErrorKind::Mismatch, "3..2");
    refused(entry.narrow(2, 0..0), ErrorKind::Mismatch, "no axis 2");
    refused(part.copy_to(&mut [0f32; 7]), ErrorKind::Mismatch, "the buffer has 7");
    refused(part.copy_to(&mut [0i32; 6]), ErrorKind::Mismatch, "holds float32, not int32");
}

#[test]
fn a_damaged_entry_gives_its_damage_to_every_call() {
    let negative = onnx::tensor("w", onnx::FLOAT, &[-1]);
    let model = Model::from_bytes(onnx::model(onnx::INITIALIZER, [negative]).0).unwrap();
    let entry = model.find("w").unwrap();
    refused(entry.narrow(0, 0..1), ErrorKind::Malformed, "dimension of -1");
    refused(entry.copy_to(&mut [0f32; 3]), ErrorKind::Malformed, "dimension of -1");
    refused(entry.shared(), ErrorKind::Malformed, "dimension of -1");
    refused(entry.ranges(), ErrorKind::Malformed, "dimension of -1");
}

#[test]
fn a_shared_tensor_outlives_its_model_and_copies_nothing_that_is_mapped() {
    fn start(entry: Entry<'_>) -> (usize, SharedTensor) {
        let view = entry.tensor().unwrap().view::<f32>().unwrap();
        (view.as_bytes().as_ptr().addr(), entry.shared().unwrap())
    }
    let (address, mapped) =
        start(map(&Options::new(), path("mlp")).unwrap().find("hidden/kernel").unwrap());
    let (_, ranged) = start(Model::open(path("mlp")).unwrap().find("hidden/kernel").unwrap());
    let compare = move || {
        let [mapped, ranged] =
            [&mapped, &ranged].map(|shared| shared.tensor().view::<f32>().unwrap());
        assert_eq!((mapped.as_bytes().as_ptr().addr(), mapped), (address, ranged));
    };
    std::thread::spawn(compare).join().unwrap();
}

#[test]
fn a_model_read_by_range_can_read_its_root_file() {
    let model = Model::open(path("mlp.onnx")).unwrap();
    assert_eq!(model.read_root().unwrap(), std::fs::read(path("mlp.onnx")).unwrap());
}

#[test]
fn entries_that_share_one_range_cannot_multiply_its_memory() {
    let rows = (0..100).map(|i| row(0, format!("w{i:02}"), &entry(DT_UINT8, &[10_000], i, 10_000)));
    let files = checkpoint::files(index(rows), vec![0; 10_100]);
    let (_, model) = serve(
        &files,
        &Options::new().limits(Limits::new().with(Limit::Expansion, 0)).checksums(false),
    );
    let kept = model.entries().take_while(|entry| entry.tensor().is_ok()).count();
    assert_eq!(kept, 2);
    refused(model.tensor("w99"), ErrorKind::Limit(Limit::Expansion), "share their bytes");
    model.find("w99").unwrap().copy_to(&mut [0u8; 10_000]).unwrap();
}

#[test]
fn damage_far_into_a_file_is_placed_as_in_memory() {
    let weight = onnx::tensor("w", onnx::UINT8, &[2 << 20]).bytes(onnx::RAW_DATA, vec![0; 2 << 20]);
    let graph =
        message().bytes(onnx::INITIALIZER, &weight).raw([0x0f]).bytes(onnx::INITIALIZER, &weight);
    let whole = onnx::model(onnx::INITIALIZER, [weight]);
    for bytes in [&onnx::header().bytes(onnx::GRAPH, graph)[..], &whole[..whole.len() - 1]] {
        let files = Files::single(bytes);
        let server = std::sync::Arc::new(tensorwire_testing::sources::Server::default());
        let [ranged, in_memory] =
            [server.open(&files, &Options::new()), files.open(&Options::new())];
        assert_eq!(ranged.unwrap_err().to_string(), in_memory.unwrap_err().to_string());
        assert!(server.bytes.load(std::sync::atomic::Ordering::Relaxed) < 16 << 10);
    }
}
