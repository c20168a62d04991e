mod install;

fn main() -> std::io::Result<()> {
    let path = std::env::args().nth(1).expect("usage: hooks PATH");
    install::write_hook(path.as_ref())
}
