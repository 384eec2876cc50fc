//! `judgectl resume`: continues a halted run with a headless agent, perhaps with an answer or an
//! amendment.

use anyhow::Result;
use judgectl_core::round::continuation::opening;
use judgectl_core::round::decision::Decision;
use judgectl_core::session::Steering;
use judgectl_core::session::supervisor::{Instruction, Task};
use judgectl_engine::config::MaxWait;
use judgectl_engine::goal::amendment;
use judgectl_engine::goal::contract::Setup;
use judgectl_engine::goal::request::GoalRequest;
use judgectl_engine::queue::Repository;
use judgectl_engine::secrets;
use judgectl_engine::store::Ledger;
use judgectl_sys::environment::Environment;
use judgectl_sys::{files, process};

use super::run::{HeadlessJob, work};
use super::{finish, runs};
use crate::args::Resume;
use crate::hosts;
use crate::view::json::Report;
use crate::view::{Reader, story, terminal, terms};

/// The most bytes of an answer that are kept for the judges.
const MAX_ANSWER_BYTES: usize = 64 << 10;

pub fn resume(args: &Resume, environment: &Environment) -> Result<u8> {
    let mut ledger = runs::open_for_resume(args.id.as_deref(), environment)?;
    let _claim = ledger.claim()?;
    let run = &ledger.run;
    let setup = Setup::of(&ledger)?;
    let agent = args.agent.or(run.host.as_ref().map(|host| host.agent)).unwrap_or(setup.agent);
    let launcher = process::block_on(hosts::of(agent).launcher(&run.folders.session, environment))?;
    let origin = &run.folders.origin;
    let repository = Repository::around(origin, environment)?;
    let worktree = repository
        .as_ref()
        .and_then(|repository| Some(repository.claim(&repository.queued_name(origin)?)));

    let (instruction, prompt) = process::block_on(instruction(args, &ledger, environment))?.unzip();
    let amended = instruction.iter().flat_map(|given| &given.amendment).next();
    let terms = amended.map_or(run.terms(), |(frozen, _)| &frozen.terms);
    terminal::tell(terms::opening(terms.language.goal_resumed(), terms, None, Reader::AtShell));
    let task = if instruction.is_some() { Task::Instruct } else { Task::Resume };
    let job = HeadlessJob {
        task: (!run.has_ended()).then_some(task),
        launcher,
        // One host's arguments mean nothing to another.
        agent_args: if args.agent_args.is_empty() && agent == setup.agent {
            setup.agent_args
        } else {
            args.agent_args.clone()
        },
        max_wait: args.max_wait.map(|MaxWait(time)| time).or(setup.max_wait).unwrap_or_default(),
        typed_goal: &prompt.unwrap_or_default(),
        instruction,
        worktree: worktree.transpose()?,
    };
    work(job, &mut ledger, args.format, environment)?;
    finish(&ledger, &Report::of(&ledger), args.format, None, environment)
}

/// Returns the person's answer and amendment, with the prompt that gives them to the agent, or `None`
/// if they gave neither.
async fn instruction(
    args: &Resume,
    ledger: &Ledger,
    environment: &Environment,
) -> Result<Option<(Instruction, String)>> {
    let run = &ledger.run;
    let language = run.terms().language;
    let typed = args.answer.as_deref().unwrap_or_default().trim();
    let request = GoalRequest {
        text: if args.replace { typed.into() } else { String::new() },
        criteria: args.criteria.clone(),
        gates: args.gates.clone(),
        protect: args.protect.clone(),
        limits: args.limits.request(None)?,
        replaces: args.replace,
        ..GoalRequest::default()
    };
    let is_amended = request != GoalRequest::default();
    if typed.is_empty() && !is_amended {
        return Ok(None);
    }

    let masker = secrets::masker(environment, [run.workspace()]);
    let mut instruction = Instruction::default();
    let mut goal = language.prompt_goal(&opening(&run.terms().goal.text, run.terms()));
    if is_amended
        && let Steering::Amend { frozen, listing_cost_usd } =
            amendment(ledger, &request, &files::current_folder()?, environment, &masker).await?
    {
        let text = if request.text.is_empty() { &*frozen.terms.goal.text } else { typed };
        goal = language.prompt_amended(&opening(text, &frozen.terms));
        instruction.amendment = Some((*frozen, listing_cost_usd));
    }
    if typed.is_empty() || args.replace {
        return Ok(Some((instruction, goal)));
    }
    instruction.answer = Some(masker.for_goal().mask(typed).excerpt(MAX_ANSWER_BYTES));
    let question = (run.decision() == Decision::Asked).then(|| story::headline(run));
    let context = Vec::from_iter([goal].into_iter().chain(question)).join("\n\n");
    Ok(Some((instruction, language.prompt_answer(&context, typed))))
}
