//! What `cargo demo` shows.

use std::path::Path;

use derig_testbed::{Cluster, demo};

use crate::support::BINARY;

#[test]
fn kubectl_hangs_and_leaks_where_derig_finishes() {
    let stuck_shop = demo::play(&Cluster::start().unwrap(), Path::new(BINARY));

    stuck_shop.assert_gone("Namespace shop-b");
    assert_eq!(stuck_shop.leaks().len(), 2);
}
