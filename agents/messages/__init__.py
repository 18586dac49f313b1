"""Defines what the agents say to each other. A run's transcript holds one of these messages on each line."""

from typing import Annotated

from pydantic import Field

from dsagent.agents.messages.brief import TRANSCRIPT_FORMAT as TRANSCRIPT_FORMAT
from dsagent.agents.messages.brief import Brief as Brief
from dsagent.agents.messages.brief import Library as Library
from dsagent.agents.messages.brief import Refitting as Refitting
from dsagent.agents.messages.brief import Stage as Stage
from dsagent.agents.messages.decisions import Coverage as Coverage
from dsagent.agents.messages.decisions import Decision as Decision
from dsagent.agents.messages.decisions import Threshold as Threshold
from dsagent.agents.messages.ending import Finished as Finished
from dsagent.agents.messages.ending import OutOfTime as OutOfTime
from dsagent.agents.messages.ending import Withdrawn as Withdrawn
from dsagent.agents.messages.findings import Findings as Findings
from dsagent.agents.messages.scores import NOT_RUN as NOT_RUN
from dsagent.agents.messages.scores import Attempt as Attempt
from dsagent.agents.messages.scores import Blend as Blend
from dsagent.agents.messages.scores import Origin as Origin
from dsagent.agents.messages.scores import Standing as Standing
from dsagent.agents.messages.scores import Timing as Timing
from dsagent.agents.messages.search import Action as Action
from dsagent.agents.messages.search import Advice as Advice
from dsagent.agents.messages.search import Draft as Draft
from dsagent.agents.messages.search import Log as Log
from dsagent.agents.messages.search import Move as Move
from dsagent.agents.messages.search import Plan as Plan
from dsagent.agents.messages.search import Ranking as Ranking
from dsagent.agents.messages.search import Reflection as Reflection
from dsagent.agents.messages.search import Retained as Retained
from dsagent.agents.messages.search import Retrieved as Retrieved
from dsagent.agents.messages.search import Script as Script
from dsagent.agents.messages.search import Step as Step
from dsagent.agents.messages.spoken import AGENT as AGENT
from dsagent.agents.messages.spoken import HUMAN as HUMAN
from dsagent.agents.messages.spoken import NO_MODEL as NO_MODEL
from dsagent.agents.messages.spoken import Call as Call
from dsagent.agents.messages.spoken import Spoken as Spoken
from dsagent.agents.messages.steering import Continued as Continued
from dsagent.agents.messages.steering import Control as Control
from dsagent.agents.messages.steering import Earlier as Earlier
from dsagent.agents.messages.steering import Hint as Hint
from dsagent.agents.messages.steering import Point as Point
from dsagent.agents.messages.steering import Review as Review
from dsagent.agents.messages.steering import Start as Start
from dsagent.agents.messages.steering import Verdict as Verdict
from dsagent.agents.messages.steering import Waiting as Waiting

AnyMessage = (
    Brief
    | Findings
    | Retrieved
    | Ranking
    | Advice
    | Plan
    | Script
    | Reflection
    | Step
    | Attempt
    | Log
    | Retained
    | OutOfTime
    | Review
    | Hint
    | Control
    | Continued
    | Waiting
    | Withdrawn
    | Blend
    | Finished
)
Message = Annotated[AnyMessage, Field(discriminator="type")]
