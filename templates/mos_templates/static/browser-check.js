// Unlocks Start if this browser can run the test. It is in old JavaScript, so that any can run it.

(function () {
  function isRecent() {
    return (
      "noModule" in document.createElement("script") &&
      "inert" in document.body &&
      Boolean(window.AudioContext && window.OfflineAudioContext && window.HTMLDialogElement) &&
      CSS.supports("selector(:has(a))")
    );
  }

  var canRun = isRecent();
  document.getElementById("start").disabled = !canRun;
  document.getElementById("old-browser").style.display = canRun ? "" : "block";
})();
