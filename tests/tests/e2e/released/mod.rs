//! What a release promises to later ones.

mod formats;
mod outcomes;
mod surface;

use asof_tests::repository;

fn fixture(name: &str) -> String {
    format!("{}/tests/tests/e2e/released/{name}", repository().display())
}
