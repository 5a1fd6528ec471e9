//! Names the shared library, so that a program that was linked by its path finds it elsewhere.

fn main() {
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libtensorwire_c.so");
    }
}
