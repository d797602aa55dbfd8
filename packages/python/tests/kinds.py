"""The ways to run an agent, as parameters of a test."""

import pytest
from rig_langchain import LangChain, LangChainStreamed, LangChainSync
from rig_openai_agents import OpenAIAgents, OpenAIAgentsStreamed
from rig_pydantic_ai import PydanticAI, PydanticAIStreamed

PLAIN = [LangChain, PydanticAI, OpenAIAgents]
STREAMED = [LangChainStreamed, PydanticAIStreamed, OpenAIAgentsStreamed]

each_framework = pytest.mark.parametrize("kind", PLAIN)
each_stream = pytest.mark.parametrize("kind", STREAMED)
each_async_way = pytest.mark.parametrize("kind", [*PLAIN, *STREAMED])
each_way = pytest.mark.parametrize("kind", [*PLAIN, *STREAMED, LangChainSync])
