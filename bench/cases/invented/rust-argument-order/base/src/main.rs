mod limits;

fn main() {
    let (uploads, logins) = (limits::create_upload_limit(), limits::create_login_limit(7));
    println!("{} {} {}", uploads.level(1), logins.level(7), uploads.level(30));
}
