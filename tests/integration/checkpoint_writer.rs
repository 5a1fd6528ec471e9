//! Writing V2 checkpoints. That TensorFlow reads them is shown by `testdata/written/`.

use std::fs::File;

use tensorwire::tf::CheckpointWriter;
use tensorwire::{DType, Error, ErrorKind, Model, Options};
use tensorwire_testing::map;

#[test]
fn many_keys_in_any_order_read_back_as_plain_slices() {
    let folder = tempfile::tempdir().unwrap();
    let (prefix, mut checkpoint) = (folder.path().join("many"), CheckpointWriter::new());
    // Long keys that share nothing, so that the index takes several blocks.
    let key = |i: u32| format!("{:08x}{}", i.wrapping_mul(2_654_435_761), "/layer".repeat(40));
    for number in 0..2 {
        let file = File::create(CheckpointWriter::shard_path(&prefix, number, 2)).unwrap();
        let mut shard = checkpoint.shard(file);
        for i in (number as u32..2500).step_by(2) {
            shard.add(key(i), &vec![f64::from(i); i as usize % 3], &[u64::from(i % 3)]).unwrap();
        }
    }
    checkpoint.write_index(File::create(folder.path().join("many.index")).unwrap()).unwrap();

    let model = map(&Options::new(), &prefix).unwrap();
    assert!(model.len() == 2500 && model.read_root().unwrap().len() > 2 * (256 << 10));
    for i in 0..2500 {
        let view = model.tensor(&key(i)).unwrap().view::<f64>().unwrap();
        assert_eq!(Vec::from_iter(view.iter()), vec![f64::from(i); i as usize % 3]);
        assert!(view.is_empty() || view.as_bytes().as_ptr().addr().is_multiple_of(64));
    }
}

#[test]
fn a_refused_tensor_is_left_out_and_the_others_are_whole() {
    let (mut checkpoint, mut data, mut index) = (CheckpointWriter::new(), Vec::new(), Vec::new());
    let mut shard = checkpoint.shard(&mut data);
    shard.add("a", &[1_i32], &[]).unwrap();
    let short = |out: &mut dyn std::io::Write| {
        out.write_all(&[0; 3]).map_err(|_| -> Error { unreachable!() })
    };
    let refusals = [
        shard.add("a", &[2_i32], &[]),
        shard.add("", &[2_i32], &[]),
        shard.add("\0slice", &[2_i32], &[]),
        shard.add("shape", &[2_i32], &[2]),
        shard.add_strings("count", ["x"], &[2]),
        shard.add_with("short", DType::F32, &[], short),
    ];
    assert_eq!(refusals.map(|it| it.unwrap_err().kind()), [ErrorKind::Mismatch; 6]);
    assert_eq!(
        shard.add_with("six", DType::F6E2M3FN, &[3], short).unwrap_err().kind(),
        ErrorKind::Unsupported
    );
    shard.add_strings("z", ["x", ""], &[2]).unwrap();
    checkpoint.write_index(&mut index).unwrap();

    let files = move |name: &str| Ok(if name == "x.index" { index.clone() } else { data.clone() });
    let model: Model = Options::new().resolve("x.index", files).unwrap();
    assert_eq!((model.len(), &*model.tensor("a").unwrap().values::<i32>().unwrap()), (2, &[1][..]));
    assert!(model.tensor("z").unwrap().strings().unwrap().eq([&b"x"[..], b""]));
}

#[cfg(feature = "jobs")]
#[test]
fn save_refuses_two_arrays_of_one_name() {
    use tensorwire::jobs::convert::{ArrayValues, NamedArray, save};

    let (folder, byte) = (tempfile::tempdir().unwrap(), vec![1_u8]);
    let array = || NamedArray {
        name: "w",
        dtype: tensorwire::DType::U8,
        shape: &[],
        values: ArrayValues::Numbers(&byte),
    };
    for name in ["a.safetensors", "a.npz", "a.index"] {
        let error = save(&folder.path().join(name), &[array(), array()], &()).unwrap_err();
        assert!(error.to_string().contains("another array has this name"), "{error}");
    }
}
