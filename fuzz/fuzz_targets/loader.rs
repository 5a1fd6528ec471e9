//! Loading into new arrays: whole, as shares with their sums joined, and into the caller's buffers.

#![no_main]

use std::mem::MaybeUninit;

use tensorwire::{Load, Loader, Result, Selection, Values};
use tensorwire_fuzz::{any_model, choices, filter};
use tensorwire_testing::agree;

fn bytes(values: &Values) -> Vec<u8> {
    match values {
        Values::Numbers(bytes) => bytes.to_vec(),
        Values::Strings(strings) => strings.concat(),
    }
}

/// The values as `count` workers get them.
fn in_shares(model: &tensorwire::Model, tensor: &Selection<'_>, count: u64) -> Result<Vec<u8>> {
    let (mut all, mut sums) = (Vec::new(), Vec::new());
    for number in 0..count {
        let (arrays, more) = Loader::new().load_share([tensor.shard(0, number, count)?], &())?;
        all.extend(bytes(&arrays[0].values));
        sums.extend(more);
    }
    model.check_sums(sums).map(|()| all)
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some(model) = any_model(input) else { return };
    let mut rng = choices(input);
    let filter = filter(&mut rng);
    for tensor in filter.select(&model).into_iter().flatten().take(50) {
        // Shares come first, since a checksum that has passed is not checked again.
        let count = tensor.shape().first().filter(|&&rows| (1..64).contains(&rows));
        let shared =
            count.map(|&count| in_shares(&model, &tensor, count).inspect_err(agree::error));
        let Ok(array) = tensor.load().inspect_err(|error| {
            agree::error(error);
            let has_sum = !tensor.is_empty() && error.kind() == tensorwire::ErrorKind::Checksum;
            assert!(!(has_sum && matches!(shared, Some(Ok(_)))), "the shares miss: {error}");
        }) else {
            continue;
        };
        let whole = bytes(&array.values);
        shared.into_iter().flatten().for_each(|shared| assert_eq!(shared, whole));
        if array.dtype.size().is_some() {
            let mut own = vec![0xa5; whole.len()];
            Loader::new().load_into(vec![(tensor.clone(), array.dtype, &mut own)], &()).unwrap();
            assert_eq!(own, whole);
            let (mut uninit, mut load) = (vec![MaybeUninit::uninit(); whole.len()], Load::new());
            load.write_uninit(&tensor, None, &mut uninit).unwrap();
            load.run().unwrap();
        }
    }
});
