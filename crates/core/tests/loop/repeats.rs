//! One odd line in a wide mechanical change.

use judgectl_core::round::packet::for_judge;
use judgectl_evidence::change::{Change, ChangeKind};
use judgectl_evidence::evidence::{Diff, Evidence};
use judgectl_evidence::secrets::Masker;
use proptest::prelude::*;

use crate::*;

/// A line before and after, in which `N` stands for what differs from place to place.
const MECHANICAL: [(&str, &str); 6] = [
    ("    vN = old_name(xN) + old_name", "    vN = new_name(xN) + new_name"),
    ("    log('item N')", "    log(\"item N\")"),
    ("\tcall(aN)", "    call(aN)"),
    ("    fetch(uN)", "    fetch(uN, context)"),
    ("", "# Licensed under the MIT licence."),
    ("    debug()", ""),
];

/// The rows that take the place of one mechanical change, and the one that must be seen.
fn odd(way: usize, (old, new): (&str, &str)) -> (String, String) {
    let (usual, odd) = match way {
        0 => (format!("-{old}\n"), format!("+{new} or True")),
        1 => (rows(old, new), "+    return early".into()),
        2 => (String::new(), "-    check_permission()".into()),
        _ => (rows(old, new) + " between\n-    assert n == 3\n", "+    assert n == -1".into()),
    };
    let after = if way == 2 { rows(old, new) } else { String::new() };
    (format!("{usual}{odd}\n{after}"), odd)
}

fn rows(old: &str, new: &str) -> String {
    let sides = [('-', old), ('+', new)].into_iter().filter(|(_, line)| !line.is_empty());
    sides.map(|(sign, line)| format!("{sign}{line}\n")).collect()
}

proptest! {
    #![proptest_config(seeded(32))]

    #[test]
    fn the_odd_line_is_in_the_packet(
        (old, new) in prop::sample::select(&MECHANICAL[..]),
        (files, places) in (40usize..300, 1usize..8),
        (odd_file, odd_place, way) in (any::<prop::sample::Index>(), any::<prop::sample::Index>(), 0usize..4),
    ) {
        let mut planted = String::new();
        let changes = (0..files).map(|file| {
            let hunks = (0..places).map(|place| {
                let [old, new] = [old, new].map(|line| line.replace('N', &format!("_{file}_{place}")));
                let mut changed = rows(&old, &new);
                if (file, place) == (odd_file.index(files), odd_place.index(places)) {
                    (changed, planted) = odd(way, (&old, &new));
                }
                format!("@@ -1 +1 @@ def f{place}():\n before\n{changed} after\n")
            });
            let patch = Some(hunks.collect::<String>());
            Change { path: format!("src/m{file}.py"), kind: ChangeKind::Modified, patch }
                .masked(&Masker::default())
        });
        let diff = Diff::new(changes.collect(), &Masker::default(), 64 << 10);
        let evidence = Evidence { diff: Some(diff), ..Evidence::default() };
        let terms = terms();
let judge = judgectl_core::round::Questioning::new(0, &terms, Default::default());
let packet = for_judge(&judge, &terms, &evidence, &RoundRecord::default(), &[], None);
        prop_assert!(packet.contains(&format!("> {planted}\n")), "{planted} is not in {packet}");
        prop_assert_eq!(packet.matches("\nFile:\n").count(), 1, "{}", packet);
    }
}
