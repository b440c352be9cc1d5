//! The committed header is what cbindgen makes of the sources.

#![cfg(target_pointer_width = "64")]

use std::{env, fs};

const HEADER: &str = "include/runtime_core.h";

#[test]
fn the_header_is_up_to_date() {
    let mut builder = cbindgen::Builder::new()
        .with_config(cbindgen::Config::from_file("cbindgen.toml").unwrap())
        .with_src("src/lib.rs");
    for source in ["abi/mod.rs", "layout/types.rs", "roots/scanners.rs"] {
        builder = builder.with_src(format!("../../runtime-core/src/runtime/{source}"));
    }
    let mut fresh = Vec::new();
    builder.generate().unwrap().write(&mut fresh);
    if env::var_os("BLESS").is_some() {
        fs::write(HEADER, &fresh).unwrap();
    }
    assert!(
        fs::read(HEADER).unwrap() == fresh,
        "{HEADER} is stale: run `BLESS=1 cargo test --test header`"
    );
}
