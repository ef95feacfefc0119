//! Secrets and ids that nobody can guess.

/// `bytes` of the system's randomness, in hex. Nothing that a result depends on may use it.
pub fn random_token(bytes: usize) -> std::io::Result<String> {
    let mut random = vec![0; bytes];
    getrandom::fill(&mut random).map_err(|cause| std::io::Error::other(cause.to_string()))?;
    Ok(hex::encode(random))
}
