use std::path::Path;
use std::{fs, io};

pub fn write_hook(path: &Path) -> io::Result<()> {
    fs::write(path, "#!/bin/sh\ncargo fmt --check\n")?;
    Ok(())
}
