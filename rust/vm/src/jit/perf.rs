//! The file from which Linux's `perf` learns the names of compiled code.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;

use super::Code;

pub struct PerfMap(File);

impl PerfMap {
    /// Every VM of the process appends to the same file.
    pub fn open() -> io::Result<PerfMap> {
        let path = format!("/tmp/perf-{}.map", std::process::id());
        let file = File::options().append(true).create(true).custom_flags(libc::O_NOFOLLOW).open(&path);
        file.map(PerfMap).map_err(|error| io::Error::new(error.kind(), format!("{path}: {error}")))
    }

    pub fn add(&mut self, code: &Code) {
        // One write, so that lines never mix. A full disk costs only names in a profile.
        let _ = self.0.write_all(format!("{:x} {:x} {}\n", code.address, code.size, code.symbol()).as_bytes());
    }
}
