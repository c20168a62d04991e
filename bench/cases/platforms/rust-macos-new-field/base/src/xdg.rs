use std::path::Path;

use crate::Directories;

pub fn find_directories(home: &Path) -> Directories {
    Directories {
        config: home.join(".config"),
    }
}
