//! Files whose values look like another format.

use tensorwire::jobs::convert::{ArrayValues, NamedArray, save};
use tensorwire::{DType, ErrorKind, Format, Model};
use tensorwire_testing::archive::{Zip, npy};
use tensorwire_testing::wire::{onnx, tf};
use tensorwire_testing::{checkpoint, dataset::gzip, testdata};

/// A file of each format that ends with these values.
fn ending_with(values: Vec<u8>) -> [(Format, Vec<u8>); 4] {
    let (len, folder) = (values.len(), tempfile::tempdir().unwrap());
    let (shape, out) = (&[len as u64], folder.path().join("a.safetensors"));
    let array =
        NamedArray { name: "w", dtype: DType::U8, shape, values: ArrayValues::Numbers(&values) };
    save(&out, &[array], &()).unwrap();
    let header = format!("{{'descr': '|u1', 'fortran_order': False, 'shape': ({len},)}}");
    let inline = onnx::tensor("w", onnx::UINT8, &[len as i64]).bytes(onnx::RAW_DATA, &values);
    [
        (Format::Safetensors, std::fs::read(out).unwrap()),
        (Format::Npy, npy(&header, &values)),
        (Format::Onnx, onnx::model(onnx::INITIALIZER, [inline]).0),
        (
            Format::TfTensor,
            tf::tensor(tf::DT_UINT8, &[len as i64]).bytes(tf::TENSOR_CONTENT, values).0,
        ),
    ]
}

#[test]
fn a_file_that_is_stored_as_the_last_tensor_does_not_decide_the_format() {
    let index = std::fs::read(testdata::path("mlp/ckpt-1500.index")).unwrap();
    let zip = Zip::default().add("a.npy", b"text", false).finish();
    for values in [[&[0; 48], &checkpoint::MAGIC[..]].concat(), gzip(&index), index, zip] {
        for (format, file) in ending_with(values.clone()) {
            let model = Model::from_bytes(file).unwrap();
            assert_eq!(model.format(), format);
            assert_eq!(*model.get(0).unwrap().tensor().unwrap().values::<u8>().unwrap(), values);
        }
    }
}

#[test]
fn a_shard_that_only_starts_like_a_git_lfs_pointer_is_read() {
    let start = "version https://git-lfs.github.com/spec/v1\n";
    for values in [start.to_owned(), format!("{start}oid sha256:{:064}\nsize 9\n\0", 0)] {
        let (values, folder) = (values.into_bytes(), tempfile::tempdir().unwrap());
        let (shape, out) = (&[values.len() as u64], folder.path().join("a.index"));
        let array = NamedArray {
            name: "w",
            dtype: DType::U8,
            shape,
            values: ArrayValues::Numbers(&values),
        };
        save(&out, &[array], &()).unwrap();
        let model = Model::read(out).unwrap();
        assert_eq!(*model.get(0).unwrap().tensor().unwrap().values::<u8>().unwrap(), values);
    }
}

#[test]
fn a_damaged_checkpoint_without_a_name_is_still_called_damaged() {
    for name in ["mlp/ckpt-1500.index", "checkpoints/v1-dtypes.ckpt"] {
        let mut table = std::fs::read(testdata::path(name)).unwrap();
        table[5] ^= 1;
        assert_eq!(Model::from_bytes(table).unwrap_err().kind(), ErrorKind::Checksum);
    }
}
