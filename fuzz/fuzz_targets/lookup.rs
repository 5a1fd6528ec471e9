//! A model as the bindings use it: tensors by name and in shares, and views of them.

#![no_main]

use tensorwire::{ErrorKind, Selection, Tensors, View};
use tensorwire_fuzz::{any_model, choices, printable, same};
use tensorwire_testing::agree;

fn find(tensors: &Tensors, name: &str) {
    let found = tensors.find(name).inspect_err(agree::error);
    let is_unknown = found.as_ref().is_err_and(|error| error.kind() == ErrorKind::NotFound);
    assert_eq!(tensors.knows(name), !is_unknown, "{name:?}");
    assert!(found.into_iter().all(|position| tensors.get(position).is_some()));
}

fn check_view(view: View<'_, f32>, item: &Selection<'_>) {
    let mut copied = vec![0f32; view.len()];
    item.copy_to(&mut copied).unwrap();
    let (bits, middle) = (Vec::from_iter(copied.iter().map(|it| it.to_bits())), view.len() / 2);
    assert_eq!(view.get(middle).map(f32::to_bits), bits.get(middle).copied());
    let rest = view.slice(middle..).unwrap();
    assert!(rest.into_iter().map(f32::to_bits).eq(bits[middle..].iter().copied()));
    assert!(view.slice(..=view.len()).is_none());
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut rng = choices(input);
    let Some(model) = any_model(input) else { return };
    let Ok(tensors) = Tensors::new(model, rng.bool()).inspect_err(agree::error) else { return };
    let model = tensors.model();
    printable(&format!("{model:?} {:?}", model.declared_checksums().inspect_err(agree::error)));
    _ = tensors.check_complete(rng.bool()).inspect_err(agree::error);

    let count = rng.u64(1..5);
    let shared = (0..count).flat_map(|number| tensors.share(number, count));
    assert!(shared.map(|it| it.name()).eq(tensors.items().map(|it| it.name())));
    for item in tensors.items().take(20) {
        let near = String::from_iter(item.name().chars().skip(1));
        for name in [item.name(), item.short_name(), item.human_name().unwrap_or("?"), &near] {
            find(&tensors, name);
        }
        let quantization = item.weight().and_then(|weight| weight.quantization());
        if let Some(it) = quantization {
            assert!(it.bits() > 0 && it.block_size() != Some(0), "{:?}", it.axis());
        }
        let Ok(Some(view)) = item.view().inspect_err(agree::error) else { continue };
        same(&view.tensor(), item.entry().tensor());
        view.tensor().view().into_iter().for_each(|view| check_view(view, &item));
    }
});
