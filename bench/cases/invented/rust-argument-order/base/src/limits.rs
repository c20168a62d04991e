use spillway::Bucket;

pub fn create_upload_limit() -> Bucket {
    Bucket::new(20, 5)
}

pub fn create_login_limit(user_count: u32) -> Bucket {
    Bucket::new(user_count * 2, 1)
}
