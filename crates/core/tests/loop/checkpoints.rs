//! Which round a halt names as the best.

use judgectl_core::round::record::RoundRecord;
use judgectl_core::run::checkpoint::best_round;

use crate::{NG1, NG2, OK, UNREADABLE, gate, round, snapshot_id, terms};

#[test]
fn the_best_round_is_named_only_if_its_files_did_better_than_the_last() {
    let red = |files| RoundRecord { gates: vec![gate(false, "")], ..round(files, &[]) };
    let neither = "C1: NG\nC2: NG\nVERDICT: NG";
    let rows = [
        (vec![round("a", &[NG1, NG1])], None),
        (vec![round("a", &[NG1, NG1]), red("b")], Some(1)),
        (vec![red("a"), round("b", &[neither, neither])], None),
        (vec![round("a", &[NG1, NG1]), round("b", &[neither, NG1])], Some(1)),
        (vec![round("a", &[NG1, NG1]), round("b", &[NG2, NG2])], None),
        (vec![round("a", &[OK, NG1]), round("b", &[NG1, NG1]), red("c")], Some(1)),
        (vec![round("a", &[NG1, NG1]), round("b", &[NG2, NG2]), red("c")], Some(2)),
        (vec![round("a", &[OK, NG1]), round("a", &[NG1, NG1])], None),
        (vec![round("a", &[OK, NG1]), round("b", &[UNREADABLE, OK])], None),
    ];
    for (row, (mut rounds, best)) in rows.into_iter().enumerate() {
        rounds.iter_mut().zip(1..).for_each(|(round, number)| round.number = number);
        let ids: Vec<_> =
            rounds.iter().map(|round| snapshot_id(round.facts.files.as_ref().unwrap())).collect();
        let kept = rounds.iter().zip(&ids);
        assert_eq!(best_round(&terms(), &Vec::from_iter(kept)), best, "row {row}");
    }
}
