#pragma once

#include <map>
#include <string>

#include "text/jinja/syntax.h"
#include "text/jinja/value.h"
#include "text/support/marked.h"

namespace wick::text::jinja {

using Variables = std::map<std::string, Value>;

/// Text keeps its marks through all that the template does to it. The work is limited, so this always ends.
Marked render(const Node& body, Variables variables);

}  // namespace wick::text::jinja
