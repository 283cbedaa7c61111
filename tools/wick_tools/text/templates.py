"""Chat templates in the manner of each family of models, and ones that try the corners of Jinja."""

CHATML = """\
{% for turn in messages %}
{% if loop.first and turn.role != 'system' %}
<|im_start|>system
Be brief.<|im_end|>
{% endif %}
<|im_start|>{{ turn.role }}
{{ turn.content }}<|im_end|>
{% endfor %}
{% if add_generation_prompt %}
<|im_start|>assistant
{% endif %}
"""

# It drops the thoughts of earlier replies.
QWEN = """\
{%- set state = namespace(last_user=-1) %}
{%- for turn in messages[::-1] if turn.role == 'user' and not turn.content.startswith('<tool') %}
  {%- if loop.first %}{% set state.last_user = messages|length - 1 %}{% endif %}
{%- endfor %}
{%- for turn in messages %}
  {%- set said = turn['content'] %}
  {%- if turn.role == 'assistant' and loop.index0 < state.last_user and '</think>' in said %}
    {%- set said = said.split('</think>')[-1].lstrip('\\n') %}
  {%- endif %}
  {{- '<|im_start|>' ~ turn.role ~ '\\n' + said + "<|im_end|>\\n" }}
{%- endfor %}
{{- '<|im_start|>assistant\\n' if add_generation_prompt }}
"""

LLAMA3 = """\
{%- macro header(role) %}<|start_header_id|>{{ role }}<|end_header_id|>{{ '\\n' * 2 }}{% endmacro %}
{#- There is always a system turn. #}
{%- set has_system = messages[0]['role'] == 'system' %}
{{- bos_token + header('system') + 'Date: ' + (date | default('today')) + '\\n\\n' }}
{{- (messages[0].content | trim if has_system else '') + '<|eot_id|>' }}
{%- if tools is not none %}{{ tools | tojson(indent=2) }}{% endif %}
{%- for turn in messages[1 if has_system else 0:] %}
  {{- header(turn.role) + turn.content | trim + '<|eot_id|>' }}
{%- endfor %}
{%- if add_generation_prompt %}{{ header('assistant') }}{% endif %}
"""

GEMMA = """\
{{ bos_token -}}
{% for turn in messages -%}
  {% if turn.role == 'system' %}{{ raise_exception('There is no system turn') }}{% endif -%}
  <start_of_turn>{{ {'user': 'user', 'assistant': 'model'}[turn.role] }}
{{ turn.content | trim }}<end_of_turn>
{% endfor -%}
{% if add_generation_prompt %}<start_of_turn>model
{% endif %}
"""

PHI = """\
{% for turn in messages if turn.content %}
<|{{ turn.role }}|>
{{ turn.content }}<|end|>
{% endfor %}
{{ '<|assistant|>\\n' if add_generation_prompt else eos_token }}
"""

# Each is rendered for the same few chats.
CORNERS = [
    "a  {# c #}\n  {% if true %}  \n b\n  {%+ endif +%}\n c {{- 1 -}} \n d {#- c -#} e\n\n",
    "a\r\n  {% if true %}\r\nb\r\n{% endif %}\r\n{{ 'x\r\ny' }}\r\n",
    "{{ 7 // 2 }} {{ -7 // 2 }} {{ -7 % 3 }} {{ 1 + 2 * 3 - -4 }} {{ 1 ~ 2 * 3 }} "
    "{{ not 1 == 2 }} {{ none }}",
    "{{ 0 or 'a' }} {{ 1 and '' }} {{ x or y is defined }} {{ 'a' not in 'b' }} {{ 2 >= 2 }} {{ 'b' < 'a' }}",
    "{{ '\\u00e9\\x41\\t\\d\\'' \"}}\" }} {{ {'a': {'b': [1, (2, 3)]}}.a.b.1[-1] }} { } "
    "{{ [1, 2] == [1, 2] }}",
    "{% set s = messages[-1].content %}{{ s[0] }}|{{ s[-1] }}|{{ s[1:-1] }}|{{ s[::-2] }}|{{ s | length }}",
    "{% set s = messages[0].content %}[{{ s.strip() }}|{{ s.rstrip(' \u3000e') }}|"
    "{{ s.replace(' ', '__', 2) }}]",
    "{% set n = 0 %}{% for m in messages %}{% set n = n + 1 %}{{ n }}{% endfor %}{{ n }}",
    "{% for m in messages %}{{ loop.index }}{{ loop.revindex0 }}{{ loop.last }}{{ loop.length }}"
    "{{ loop.previtem.role if not loop.first }}{{ loop.nextitem is defined }}{% endfor %}",
    "{% for i in range(9, 0, -2) %}{% if i == 7 %}{% continue %}{% elif i < 4 %}{% break %}{% endif %}{{ i }}"
    "{% endfor %}{% for i in [] %}a{% else %}b{% endfor %}",
    "{% for key, value in messages[0].items() %}{{ key | upper }}={{ value }};{% endfor %}",
    "{% set a, b = 1, 'x' %}{% set c %}{{ a }}{{ b }}{% endset %}{{ c | capitalize }}{{ 'aB'.capitalize() }}",
    "{% macro f(n, sep='-') %}{{ n }}{{ sep ~ f(n - 1, sep=sep) if n }}{% endmacro %}"
    "{{ f(3) }}{{ f(1, '+') }}",
    "{{ messages | selectattr('role', 'equalto', 'user') | map(attribute='content') | join('/') }}"
    "{{ messages | rejectattr('role', 'in', ['user']) | list | length }}{{ (messages | last).role }}",
    "{{ messages[0].get('x') }}{{ messages[0].get('x', 2) }}"
    "{{ messages[9] is undefined }}{{ '' | d('e', true) }}",
    "{{ 1 is odd }}{{ true is number }}{{ 'a' is iterable }}{{ {} is mapping }}"
    "{{ 0 is false }}{{ x is string }}",
    "{% generation %}{{ 'a,b,c'.split(',', 1)[1] }}{{ 'ab'.endswith(('x', 'b')) }}{% endgeneration %}",
]
