"""One user's state, memory and threads for running a model."""

from typing import Any

import numpy as np

from wick import _native
from wick._arguments import Contents, contents
from wick._bound import BoundOutput
from wick._inputs import Slot
from wick._signature import Signatures
from wick._turns import new_lock
from wick._values import ValueInfo, Values, named, position_of


class Session:
    """Runs a model, and keeps its state from run to run. `Model.session()` makes one.

    Any thread may call it, and calls take turns. To run in parallel, give each thread a session.
    """

    def __init__(self, session: _native.Session, signatures: Signatures) -> None:
        self._session = session
        self._signatures = signatures
        self._bound: dict[str, dict[int, BoundOutput]] = {}
        self._turn = new_lock()

    def __call__(self, /, *inputs: Any, **named_inputs: Any) -> Any:
        """Runs the method "forward"."""
        return self._run("forward", inputs, named_inputs)

    def run(self, method: str, /, *inputs: Any, **named_inputs: Any) -> Any:
        """Runs a method on NumPy arrays, torch tensors or numbers.

        One output is given bare, and several as `Values`. Tensors among them are new NumPy arrays.
        """
        return self._run(method, inputs, named_inputs)

    def _run(self, method: str, inputs: tuple[Any, ...], named_inputs: dict[str, Any]) -> Any:
        try:
            signature = self._signatures[method]
        except TypeError:  # An array in place of the name has no hash.
            signature = self._signatures.__missing__(method)
        if named_inputs:
            inputs = signature.arrange(inputs, named_inputs)
        with self._turn:
            outputs = self._session.run_plain(signature.key, inputs)
            if outputs is None:
                outputs = self._session.run_converted(signature.key, signature.convert(inputs))
            if method in self._bound:
                for index, bound in self._bound[method].items():
                    outputs[index] = bound.view(outputs[index])
        return outputs[0] if len(outputs) == 1 else named(outputs, signature.output_names)

    def inputs(self, method: str = "forward") -> tuple[ValueInfo, ...]:
        """The name, dtype and shape of each input. This does not load the method."""
        return self._signatures[method].inputs

    def outputs(self, method: str = "forward") -> tuple[ValueInfo, ...]:
        """The name, dtype and shape of each output. This does not load the method."""
        return self._signatures[method].outputs

    @property
    def threads(self) -> int:
        """The threads that a run may use, the calling one included."""
        return self._session.thread_count()

    def load_method(self, method: str = "forward") -> None:
        """Takes the cost of loading out of the first run, and reports any missing operator or weight."""
        with self._turn:
            self._session.load_method(self._signatures[method].key)

    def not_optimized_because(self, method: str = "forward") -> str | None:
        """If optimizing the method failed, it runs as the file has it, and this is the reason."""
        with self._turn:
            return self._session.not_optimized_because(self._signatures[method].key) or None

    def cancel(self) -> bool:
        """Makes the run that another thread is in raise CancelledError. False if there was none to stop."""
        return self._session.cancel()

    def bind_output(self, output: int | str, array: Any, method: str = "forward") -> None:
        """From now on, each run writes this output to the start of `array`, and gives a view of it.

        `array` is a NumPy array or a torch tensor in C order, of the output's dtype. None ends the binding.
        """
        signature = self._signatures[method]
        index = position_of(output, signature.output_names, f"output of {method!r}")
        what = f"output {output!r} of {method!r}"
        bound = None if array is None else BoundOutput(array, signature.outputs[index], what)
        with self._turn:
            self._session.bind_output(signature.key, index, bound.memory if bound else np.empty(0, np.uint8))
            if bound:
                self._bound.setdefault(method, {})[index] = bound
            else:
                self._bound.get(method, {}).pop(index, None)

    def state(self, method: str = "forward") -> Values:
        """Copies of a method's mutable buffers, such as a KV cache."""
        key = self._signatures[method].key
        with self._turn:
            return named(self._session.state(key), tuple(name for name, *_ in self._session.state_infos(key)))

    def set_state(self, buffer: int | str, value: Any, method: str = "forward") -> None:
        """Copies `value` into the buffer that has this name or position in `state()`."""
        key = self._signatures[method].key
        with self._turn:
            infos = [ValueInfo(*fields) for fields in self._session.state_infos(key)]
        index = position_of(buffer, [info.name for info in infos], f"state buffer of {method!r}")
        converted = Slot(infos[index], f"the value for state buffer {buffer!r} of {method!r}").convert(value)
        with self._turn:
            self._session.set_state(key, index, converted)

    def reset(self, method: str | None = None) -> None:
        """Gives the state its first contents again: that of one method, or by default of all."""
        with self._turn:
            if method is None:
                self._session.reset()
            else:
                self._session.reset_state(self._signatures[method].key)

    def clone(self) -> "Session":
        """Another session of the model, with a copy of this one's state, but no bound outputs."""
        with self._turn:
            copy = self._session.clone()
        return Session(copy, self._signatures)

    def save(self) -> bytes:
        """The state of every method, for `restore()`."""
        with self._turn:
            return self._session.save()

    def restore(self, saved: Contents) -> None:
        """Takes what a session of the same model has saved, in any process. A refusal changes nothing."""
        with self._turn:
            self._session.restore(contents("a saved session", saved))

    def release_memory(self) -> None:
        """Gives the system back the memory that only a run needs. State is kept."""
        with self._turn:
            self._session.release_memory()

    def __reduce__(self) -> Any:
        raise TypeError(
            "a model or a session cannot be pickled or copied.\n"
            "Use clone(). For another process, load the file there, and pass the state with save()."
        )
