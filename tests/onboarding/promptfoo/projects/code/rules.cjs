module.exports = async (output, { config }) => output.length > config.over;
