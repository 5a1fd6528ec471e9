//! Whatever the tools open: tar and zip archives, gzip and zlib, and streams of records.

#![no_main]

use tensorwire::{Limit, Limits, Options};
use tensorwire_tools::{Error, Filter, Input, Opener, RecordStream, survey, verify};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut bytes = input.to_vec();
    tensorwire_testing::repair::tar_headers(&mut bytes);
    let input = Input::Source("archive".into(), std::sync::Arc::new(bytes));
    let limits = Limits::new().with(Limit::Expansion, 1 << 20).with(Limit::Work, 1 << 20);
    if let Ok(opened) = Opener::new(Options::new(), None, limits).open(&input) {
        let is_inside = |file: &std::path::Path| {
            file.starts_with("archive") && file.iter().all(|part| part != "..")
        };
        // A model that is in no archive has no path, and can open none of the files that it names.
        assert!(opened.model.path().is_none() || opened.model.files().all(is_inside));
        tensorwire_fuzz::model(Ok(opened.model));
    }
    if let Some((first, second)) = RecordStream::open(&input, &limits)
        .unwrap()
        .zip(RecordStream::open(&input, &limits).unwrap())
    {
        let verified = verify::check_records(first, &Filter::new(), &(), |_| Ok::<_, Error>(()));
        let surveyed = survey::survey(second, &Filter::new(), &());
        assert_eq!(
            verified.ok().and_then(|it| Some(it.records?.count)),
            surveyed.ok().map(|it| it.totals.count)
        );
    }
});
