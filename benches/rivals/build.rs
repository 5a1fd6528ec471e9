//! Generates each peer's decoder from `proto/`, without protoc.
use prost::Message;
use std::{env, error::Error, fs, path::PathBuf};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo:rerun-if-changed=proto");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let dir = |name: &str| fs::create_dir_all(out.join(name)).map(|()| out.join(name));
    let files = ["tf.proto", "onnx.proto"];
    let set = protox::compile(files, ["proto"])?;

    prost_build::Config::new().out_dir(dir("prost_vec")?).compile_fds(set.clone())?;
    prost_build::Config::new()
        .out_dir(dir("prost_bytes")?)
        .bytes(["."])
        .compile_fds(set.clone())?;

    fs::write(out.join("set.bin"), set.encode_to_vec())?;
    buffa_build::Config::new()
        .descriptor_set(out.join("set.bin"))
        .files(&files)
        .lazy_views(true)
        .preserve_unknown_fields(false)
        .include_file("buffa.rs")
        .compile()?;

    let quick = dir("quick")?;
    let inputs = files.map(|f| PathBuf::from("proto").join(f));
    let configs = pb_rs::ConfigBuilder::new(&inputs, None, Some(&quick), &["proto".into()])?;
    pb_rs::types::FileDescriptor::run(&configs.build())?;
    let root = format!("#[allow(dead_code)] #[path = {:?}] mod generated;", quick.join("mod.rs"));
    fs::write(out.join("quick.rs"), root)?;
    Ok(())
}
