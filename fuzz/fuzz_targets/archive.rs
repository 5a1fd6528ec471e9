//! What the feature `archives` opens: tar and zip archives, gzip and zlib, and streams of records.

#![no_main]

use tensorwire::jobs::{Contents, Filter, audit::audit, describe::Survey, verify};
use tensorwire::{Error, Input};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut bytes = input.to_vec();
    tensorwire_testing::repair::tar_headers(&mut bytes);
    let input = Input::bytes(bytes).named("archive");
    let options = tensorwire_fuzz::small();
    if let Ok(model) = options.open(input.clone()) {
        let is_inside = |file: &std::path::Path| {
            file.starts_with("archive") && file.iter().all(|part| part != "..")
        };
        // A model that is in no archive has no path, and can open none of the files that it names.
        assert!(model.path().is_none() || model.files().all(is_inside));
        tensorwire_fuzz::json(&audit(&model));
        tensorwire_fuzz::model(Ok(model));
    }
    let open = || Contents::open(&input, &options, 0);
    if let (Ok(first), Ok(Contents::Records(second))) = (open(), open()) {
        let ignore = |_| Ok::<_, Error>(());
        let verified = verify::check_contents(first, &Filter::new(), false, &(), ignore);
        let surveyed = Survey::new(*second, &Filter::new(), &());
        assert_eq!(
            verified.ok().and_then(|it| Some(it.summary.records?.count)),
            surveyed.ok().map(|it| it.records.count)
        );
    }
});
