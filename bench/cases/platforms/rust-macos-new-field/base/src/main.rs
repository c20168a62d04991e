use std::path::PathBuf;

#[cfg_attr(target_os = "macos", path = "macos.rs")]
#[cfg_attr(not(target_os = "macos"), path = "xdg.rs")]
mod platform;

pub struct Directories {
    pub config: PathBuf,
}

fn main() {
    let home = PathBuf::from(std::env::var_os("HOME").expect("HOME is not set"));
    let directories = platform::find_directories(&home);
    println!("{}", directories.config.display());
}
